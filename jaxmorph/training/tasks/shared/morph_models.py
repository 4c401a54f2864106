"""The models that make a run's morphs: naming them, and keeping a record of them."""

from collections.abc import Iterable

from ml_collections import ConfigDict

from jaxmorph.data.preparation.morph_making import MorphModel
from jaxmorph.progress import note
from jaxmorph.weights.kinds import parse_models


class MorphModels:
    """`given` is `data.models` by method, and `used` is what the exported model records."""

    def __init__(self, config: ConfigDict) -> None:
        listed = config.data.get("models", "")
        texts = [text.strip() for text in listed.split(",") if text.strip()]
        self.given = parse_models(texts, "data.models")
        self.used: list[MorphModel] = []

    def add(self, entry: str, models: Iterable[MorphModel]) -> None:
        """Records the models behind one entry of `data.root`, and announces each starter."""
        for model in models:
            method = model["method"]
            if model["starter"]:
                note(
                    f"{entry}: its {method} morphs are made by a small starter model. To use "
                    f"another, give {method}=DIR as data.models, or as `jaxmorph prepare --model`."
                )
            if model not in self.used:
                self.used.append(model)
