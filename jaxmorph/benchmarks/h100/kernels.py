"""Prices the kernels of a program that was compiled for an H100. The result is an estimate, never a measurement.

A kernel costs a launch, and the longer of moving its bytes and doing its arithmetic. The price is blind to cuDNN's poor
kernels, to custom kernels, to loops of unknown length and to the links between devices.
"""

import dataclasses
import math
import re
from collections.abc import Iterator

from jaxmorph.benchmarks.h100 import hlo
from jaxmorph.benchmarks.h100.hlo import Computation, Instruction

BYTES_A_SECOND = 2.6e12
OPERATIONS_A_SECOND = 560e12  # in bfloat16
SECONDS_A_LAUNCH = 2.5e-6
FULL_INPUTS, FULL_OUTPUTS = (
    32,
    64,
)  # a convolution with fewer channels fills the matrix units only in part

FREE = {
    "parameter",
    "constant",
    "tuple",
    "get-tuple-element",
    "bitcast",
    "after-all",
    "opt-barrier",
    "partition-id",
}
CALLS = {"while", "call", "conditional", "async-start"}
PARTIAL_READS = {"slice", "dynamic-slice", "gather"}


@dataclasses.dataclass(frozen=True)
class Kernel:
    kind: str
    source: str  # the JAX operation, and the shape of its result
    launches: int
    bytes: float
    operations: float

    @property
    def seconds(self) -> float:
        working = max(self.bytes / BYTES_A_SECOND, self.operations / OPERATIONS_A_SECOND)
        return self.launches * (SECONDS_A_LAUNCH + working)


def kernels_of(text: str) -> list[Kernel]:
    """From `Compiled.as_text()`."""
    return list(_kernels(hlo.parse(text), hlo.ENTRY, launches=1))


def _kernels(computations: dict[str, Computation], name: str, launches: int) -> Iterator[Kernel]:
    scope = computations[name]
    for instruction in scope.values():
        if instruction.opcode in FREE or instruction.opcode.endswith("-done"):
            continue
        if instruction.opcode in CALLS:
            trips = int(instruction.find(r'known_trip_count":\{"n":"(\d+)') or 1)
            for callee in instruction.callees():
                yield from _kernels(computations, callee, launches * trips)
            continue
        if instruction.opcode == "fusion":
            kind, moved, operations = _fusion(instruction, computations[instruction.callees()[0]])
        else:
            kind, moved, operations = _single(instruction, scope)
        operation = instruction.find(r'op_name="([^"]*)')
        yield Kernel(
            kind,
            " ".join([operation, *map(str, instruction.results[:1])]),
            launches,
            moved,
            operations,
        )


def _single(instruction: Instruction, scope: Computation) -> tuple[str, float, float]:
    read = sum(scope[operand].bytes for operand in instruction.operands)
    if "__cudnn$conv" in instruction.attributes:
        kind = (
            "grouped convolution"
            if "feature_group_count" in instruction.attributes
            else "convolution"
        )
        return kind, read + instruction.bytes, _convolution_operations(instruction, scope)
    if "__cublas" in instruction.attributes:  # its other result is scratch space
        return (
            "product",
            read + instruction.results[0].bytes,
            _product_operations(instruction, scope),
        )
    return instruction.opcode, read + instruction.bytes, 0


def _fusion(fusion: Instruction, body: Computation) -> tuple[str, float, float]:
    operations = sum(
        _product_operations(inner, body) for inner in body.values() if inner.opcode == "dot"
    )
    opcodes = {inner.opcode for inner in body.values()}
    kinds = {"dot": "product", "reduce": "reduction", "transpose": "transpose"}
    kind = next((kind for opcode, kind in kinds.items() if opcode in opcodes), "elementwise")
    return kind, _fusion_bytes(fusion, body), operations


def _fusion_bytes(fusion: Instruction, body: Computation) -> float:
    """An array that is updated in place, or only sliced, moves in part."""
    updates = [inner for inner in body.values() if inner.opcode == "dynamic-update-slice"]
    in_place = {update.operands[0] for update in updates}
    total = sum(body[update.operands[1]].bytes for update in updates) or fusion.bytes
    for parameter in body.values():
        if parameter.opcode != "parameter" or parameter.name in in_place:
            continue
        users = [inner for inner in body.values() if parameter.name in inner.operands]
        if all(user.opcode in PARTIAL_READS for user in users):
            total += min(parameter.bytes, sum(user.bytes for user in users))
        else:
            total += parameter.bytes
    return total


def _slowdown(dtype: str, instruction: Instruction) -> float:
    """Against bfloat16, TF32 runs at half the rate, and true float32 at a fifteenth."""
    if dtype != "f32":
        return 1
    return 15 if "highest" in instruction.attributes.lower() else 2


def _product_operations(product: Instruction, scope: Computation) -> float:
    left = scope[product.operands[0]].results[0]
    axes = re.findall(r"\d+", product.find(r'lhs_contracting_dim\w*(?:=\{|":\[)([^}\]]*)'))
    depth = math.prod(left.sides[int(axis)] for axis in axes)
    return 2 * product.results[0].size * depth * _slowdown(left.dtype, product)


def _convolution_operations(call: Instruction, scope: Computation) -> float:
    first, second = (scope[operand].results[0] for operand in call.operands[:2])
    kernel, output = second, call.results[0]
    if "BackwardFilter" in call.attributes:
        kernel, output = call.results[0], second
    elif "BackwardInput" in call.attributes:
        output = first
    kernel_sides = dict(zip(call.find(r"dim_labels=\w+_(\w+)->"), kernel.sides, strict=True))
    output_sides = dict(zip(call.find(r"dim_labels=\w+_\w+->(\w+)"), output.sides, strict=True))
    pixels = output.size / output_sides["f"]
    padding = max(1, FULL_INPUTS / kernel_sides["i"]) * max(1, FULL_OUTPUTS / kernel_sides["o"])
    return 2 * pixels * kernel.size * padding * _slowdown(call.results[0].dtype, call)
