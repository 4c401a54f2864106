"""Prices the kernels of a program that was compiled for an H100. The result is an estimate.

A kernel costs a launch, and the longer of moving its bytes and doing its arithmetic. The price is
blind to cuDNN's poor kernels, to custom kernels, to loops of unknown length and to the links
between devices.
"""

import dataclasses
import math
import re
from collections.abc import Iterator
from typing import NamedTuple

from jaxmorph.benchmarks.h100 import hlo
from jaxmorph.benchmarks.h100.hlo import Computation, Instruction

BYTES_A_SECOND = 2.6e12
OPERATIONS_A_SECOND = 560e12  # in bfloat16
SECONDS_A_LAUNCH = 2.5e-6
TF32_SLOWDOWN = 2
FLOAT32_SLOWDOWN = 15
# A convolution with fewer channels than these fills the matrix units only in part.
FULL_INPUTS = 32
FULL_OUTPUTS = 64

FREE_OPCODES = {
    "parameter",
    "constant",
    "tuple",
    "get-tuple-element",
    "bitcast",
    "after-all",
    "opt-barrier",
    "partition-id",
}
CALLING_OPCODES = {"while", "call", "conditional", "async-start"}
SLICING_OPCODES = {"slice", "dynamic-slice", "gather"}
FUSION_KINDS = {"dot": "product", "reduce": "reduction", "transpose": "transpose"}


@dataclasses.dataclass(frozen=True)
class Kernel:
    kind: str
    source: str  # the JAX operation, and the shape of its result
    launches: float
    bytes: float  # moved by one launch
    operations: float  # of one launch, counted as if they were in bfloat16

    @property
    def seconds(self) -> float:
        working = max(self.bytes / BYTES_A_SECOND, self.operations / OPERATIONS_A_SECOND)
        return self.launches * (SECONDS_A_LAUNCH + working)


class Load(NamedTuple):
    """What one launch of a kernel moves and computes."""

    kind: str
    bytes: float
    operations: float


def kernels_of(text: str, launches: float = 1) -> list[Kernel]:
    """The kernels in a `Compiled.as_text()`, for a program that is run `launches` times."""
    return list(_kernels(hlo.parse(text), hlo.ENTRY, launches))


def _kernels(computations: dict[str, Computation], name: str, launches: float) -> Iterator[Kernel]:
    scope = computations[name]
    for instruction in scope.values():
        if instruction.opcode in FREE_OPCODES or instruction.opcode.endswith("-done"):
            continue
        if instruction.opcode in CALLING_OPCODES:
            trips = int(instruction.find(r'known_trip_count":\{"n":"(\d+)') or 1)
            for callee in instruction.callees():
                yield from _kernels(computations, callee, launches * trips)
            continue

        if instruction.opcode == "fusion":
            load = _fusion_load(instruction, body=computations[instruction.callees()[0]])
        else:
            load = _plain_load(instruction, scope)
        operation = instruction.find(r'op_name="([^"]*)')
        shape = instruction.results[0] if instruction.results else ""
        yield Kernel(load.kind, f"{operation} {shape}", launches, load.bytes, load.operations)


def _plain_load(instruction: Instruction, scope: Computation) -> Load:
    read = sum(scope[operand].bytes for operand in instruction.operands)
    if "__cudnn$conv" in instruction.attributes:
        is_grouped = "feature_group_count" in instruction.attributes
        kind = "grouped convolution" if is_grouped else "convolution"
        return Load(kind, read + instruction.bytes, _convolution_operations(instruction, scope))
    if "__cublas" in instruction.attributes:
        written = instruction.results[0].bytes  # its other result is scratch space
        return Load("product", read + written, _product_operations(instruction, scope))
    return Load(instruction.opcode, read + instruction.bytes, operations=0)


def _fusion_load(fusion: Instruction, body: Computation) -> Load:
    opcodes = {inner.opcode for inner in body.values()}
    kinds = [kind for opcode, kind in FUSION_KINDS.items() if opcode in opcodes]
    products = [inner for inner in body.values() if inner.opcode == "dot"]
    return Load(
        kind=kinds[0] if kinds else "elementwise",
        bytes=_fusion_bytes(fusion, body),
        operations=sum(_product_operations(product, body) for product in products),
    )


def _fusion_bytes(fusion: Instruction, body: Computation) -> float:
    """An array that is updated in place, or only sliced, moves in part."""
    updates = [inner for inner in body.values() if inner.opcode == "dynamic-update-slice"]
    updated_in_place = {update.operands[0] for update in updates}
    written = sum(body[update.operands[1]].bytes for update in updates)
    if not written:
        written = fusion.bytes

    read = 0.0
    for parameter in body.values():
        if parameter.opcode != "parameter" or parameter.name in updated_in_place:
            continue
        users = [inner for inner in body.values() if parameter.name in inner.operands]
        if all(user.opcode in SLICING_OPCODES for user in users):
            read += min(parameter.bytes, sum(user.bytes for user in users))
        else:
            read += parameter.bytes
    return read + written


def _slowdown(dtype: str, instruction: Instruction) -> float:
    if dtype != "f32":
        return 1
    return FLOAT32_SLOWDOWN if "highest" in instruction.attributes.lower() else TF32_SLOWDOWN


def _product_operations(product: Instruction, scope: Computation) -> float:
    left = scope[product.operands[0]].results[0]
    summed_axes = product.find(r'lhs_contracting_dim\w*(?:=\{|":\[)([^}\]]*)')
    terms = math.prod(left.sides[int(axis)] for axis in re.findall(r"\d+", summed_axes))
    return 2 * product.results[0].size * terms * _slowdown(left.dtype, product)


def _convolution_operations(call: Instruction, scope: Computation) -> float:
    """A gradient costs as much as its forward convolution, so this finds that one's shapes."""
    first, second = (scope[operand].results[0] for operand in call.operands[:2])
    result = call.results[0]
    if "BackwardFilter" in call.attributes:
        kernel = result
        output = second
    elif "BackwardInput" in call.attributes:
        kernel = second
        output = first
    else:
        kernel = second
        output = result

    kernel_sides = dict(zip(call.find(r"dim_labels=\w+_(\w+)->"), kernel.sides, strict=True))
    output_sides = dict(zip(call.find(r"dim_labels=\w+_\w+->(\w+)"), output.sides, strict=True))
    pixels = output.size / output_sides["f"]
    padding = max(1, FULL_INPUTS / kernel_sides["i"]) * max(1, FULL_OUTPUTS / kernel_sides["o"])
    return 2 * pixels * kernel.size * padding * _slowdown(result.dtype, call)
