"""What the two demorphers' tasks share: a frozen encoder, morphs to learn from, and caches of the encoder's work."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from ml_collections import ConfigDict

from jaxmorph import backend
from jaxmorph.data.preparation.demorphdb import Recipe
from jaxmorph.data.sources.morphs import Morphs, open_morphs
from jaxmorph.errors import InputError
from jaxmorph.io import files
from jaxmorph.io.cache import Cache, cached
from jaxmorph.methods.inversion import Inverter
from jaxmorph.training.requirements import generator_reference
from jaxmorph.weights.folder import Model


class FrozenInversion:
    def __init__(self, config: ConfigDict, inputs: dict[str, Model]) -> None:
        if not {"init_from", "encoder"} & inputs.keys():
            raise InputError("set weights.encoder or init_from")
        self.config, self.model = config, inputs.get("init_from") or inputs["encoder"]
        self.parts = {role: self.model.part(role) for role in ("encoder", "generator")}
        self.inverter = Inverter(self.model, backend.compute_dtype(config.precision))

    def open_morphs(self, entry: str, scratch: Path, needed: Sequence[str]) -> Morphs:
        data, reference = self.config.data, generator_reference(self.config)
        recipe = Recipe(data.methods, data.factors, data.neighbours, data.blended, model=reference)
        scratch.mkdir(parents=True, exist_ok=True)
        return open_morphs(entry, self.inverter.photo_size, scratch, reference, recipe, needed)

    def cache(
        self,
        scratch: Path,
        name: str,
        morphs: Morphs,
        photos: Sequence[str],
        compute: Callable[[Sequence[str]], Any],
        dtype: type,
    ) -> Cache:
        contents = files.fingerprint((morphs.fingerprint, photos))
        return cached(
            scratch / f"{name}-{self.model.sha256[:12]}-{contents[:12]}.npy",
            photos,
            compute,
            backend.inference_batch(),
            dtype,
        )
