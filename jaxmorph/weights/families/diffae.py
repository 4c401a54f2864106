"""DiffAE's Lightning checkpoint. Only the averaged weights are taken; `model.*` has the same names and shapes."""

from collections.abc import Iterator

from jaxmorph.models.diffae.autoencoder import DiffAe, DiffAeSizes, Stage
from jaxmorph.weights.folder import Model
from jaxmorph.weights.names import Table, fill
from jaxmorph.weights.readers.checkpoint import Checkpoint

BLOCK = {
    "norm": "in_layers.0",
    "conv": "in_layers.2",
    "modulation.time": "emb_layers.1",
    "modulation.semantic": "cond_emb_layers.1",
    "modulation.norm": "out_layers.0",
    "modulation.conv": "out_layers.3",
    "skip": "skip_connection",
}
ATTENTION = {"norm": "norm", "qkv": "qkv", "output": "proj_out"}


def _stages(network: DiffAe) -> Iterator[tuple[str, str, Stage]]:
    for ours, theirs, down in (
        ("unet", "", network.unet.down),
        ("encoder", "encoder.", network.encoder.down),
    ):
        for index, stage in enumerate(down.stages):
            yield f"{ours}.down.stages.{index}", f"{theirs}input_blocks.{index + 1}", stage
        yield f"{ours}.down.middle", f"{theirs}middle_block", down.middle
    for index, stage in enumerate(network.unet.up):
        yield f"unet.up.{index}", f"output_blocks.{index}", stage


def _table(network: DiffAe) -> Table:
    table = {
        "unet.time.0": "time_embed.time_embed.0",
        "unet.time.1": "time_embed.time_embed.2",
        "unet.down.stem": "input_blocks.0.0",
        "unet.norm": "out.0",
        "unet.output": "out.2",
        "encoder.down.stem": "encoder.input_blocks.0.0",
        "encoder.norm": "encoder.out.0",
        "encoder.output": "encoder.out.3",
    }
    for ours, theirs, stage in _stages(network):
        present = [
            name for name in ("first", "attention", "second") if getattr(stage, name) is not None
        ]
        for place, name in enumerate(present):
            layers = ATTENTION if name == "attention" else BLOCK
            table |= {f"{ours}.{name}.{a}": f"{theirs}.{place}.{b}" for a, b in layers.items()}
    return table


def recognises(checkpoint: Checkpoint) -> bool:
    return bool(
        checkpoint.matches(r"state_dict\.(ema_)?model\.input_blocks\.\d+\.0\.cond_emb_layers\..*")
    )


def convert(checkpoint: Checkpoint) -> Model:
    source = checkpoint.under("state_dict.ema_model.")
    latent = source["encoder.out.3.bias"].size
    rises = [
        int(match[1]) for match in source.matches(r"output_blocks\.(\d+)\.[12]\.in_layers\.0\.bias")
    ]
    period = min(rises) + 1  # a level's blocks and its resampling one

    def widths(prefix: str) -> tuple[int, ...]:
        stages = range(1, source.last_index(rf"{prefix}input_blocks\.(\d+)\..*") + 1, period)
        return tuple(
            source[f"{prefix}input_blocks.{stage}.0.in_layers.2.bias"].size for stage in stages
        )

    encoder_widths, attending = (
        widths("encoder."),
        source.last_index(r"input_blocks\.(\d+)\.1\.qkv\..*"),
    )
    attention_side = 2 << len(encoder_widths) >> attending // period if attending else 0
    network = DiffAe(DiffAeSizes(widths(""), encoder_widths, period - 1, attention_side, latent))
    return Model("diffae", {"autoencoder": fill(network, source, _table(network))})
