"""DiffAE's Lightning checkpoint.

Only the averaged weights, `ema_model.*`, are taken. Those under `model.*` have the same names and
shapes, and would load without complaint.
"""

from jaxmorph.models.diffae.autoencoder import DiffAe, DiffAeSizes, WayDown
from jaxmorph.models.diffae.blocks import Stage
from jaxmorph.weights.folder import Model
from jaxmorph.weights.names import Table, fill, nested
from jaxmorph.weights.readers.checkpoint import Checkpoint

OUTSIDE_STAGES = {
    "unet.time.0": "time_embed.time_embed.0",
    "unet.time.1": "time_embed.time_embed.2",
    "unet.down.stem": "input_blocks.0.0",
    "unet.norm": "out.0",
    "unet.output": "out.2",
    "encoder.down.stem": "encoder.input_blocks.0.0",
    "encoder.norm": "encoder.out.0",
    "encoder.output": "encoder.out.3",
}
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


def recognises(checkpoint: Checkpoint) -> bool:
    return checkpoint.has(r"state_dict\.(ema_)?model\.input_blocks\.\d+\.0\.cond_emb_layers\..*")


def convert(checkpoint: Checkpoint) -> Model:
    source = checkpoint.under("state_dict.ema_model.")
    network = DiffAe(_sizes(source))
    return Model("diffae", {"autoencoder": fill(network, source, _table(network))})


def _sizes(source: Checkpoint) -> DiffAeSizes:
    latent = source["encoder.out.3.bias"].size

    # On the way up, the last stage of a level is the one that has a second residual block.
    level_ends = source.matches(r"output_blocks\.(\d+)\.[12]\.in_layers\.0\.bias")
    stages_in_a_level = min(int(match[1]) for match in level_ends) + 1

    encoder_widths = _widths(source.under("encoder."), stages_in_a_level)
    resolution = DiffAeSizes(encoder_widths=encoder_widths).resolution

    attention_side = 0
    attending_stage = source.last_index(r"input_blocks\.(\d+)\.1\.qkv\..*")
    if attending_stage > 0:
        attention_side = resolution // 2 ** (attending_stage // stages_in_a_level)

    return DiffAeSizes(
        widths=_widths(source, stages_in_a_level),
        encoder_widths=encoder_widths,
        blocks=stages_in_a_level - 1,
        attention_side=attention_side,
        latent=latent,
    )


def _widths(source: Checkpoint, stages_in_a_level: int) -> tuple[int, ...]:
    """The width of each level's first stage on the way down. Number 0 is the stem."""
    last = source.last_index(r"input_blocks\.(\d+)\..*")
    firsts = range(1, last + 1, stages_in_a_level)
    return tuple(source[f"input_blocks.{stage}.0.in_layers.2.bias"].size for stage in firsts)


def _table(network: DiffAe) -> Table:
    table = dict(OUTSIDE_STAGES)
    table |= _way_down_table("encoder.down", "encoder.", network.encoder.down)
    table |= _way_down_table("unet.down", "", network.unet.down)
    for index, stage in enumerate(network.unet.up):
        table |= _stage_table(f"unet.up.{index}", f"output_blocks.{index}", stage)
    return table


def _way_down_table(ours: str, prefix: str, down: WayDown) -> dict[str, str]:
    table = _stage_table(f"{ours}.middle", f"{prefix}middle_block", down.middle)
    for index, stage in enumerate(down.stages):
        table |= _stage_table(f"{ours}.stages.{index}", f"{prefix}input_blocks.{index + 1}", stage)
    return table


def _stage_table(ours: str, theirs: str, stage: Stage) -> dict[str, str]:
    """The original numbers the parts that a stage has, so attention moves the second block up."""
    table = nested(f"{ours}.first", f"{theirs}.0", BLOCK)
    if stage.attention is None:
        table |= nested(f"{ours}.second", f"{theirs}.1", BLOCK)
    else:
        table |= nested(f"{ours}.attention", f"{theirs}.1", ATTENTION)
        table |= nested(f"{ours}.second", f"{theirs}.2", BLOCK)
    return table
