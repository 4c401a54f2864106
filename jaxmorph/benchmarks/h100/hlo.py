"""Reads the text of a program that XLA has optimised."""

import dataclasses
import math
import re

ENTRY = "ENTRY"

# %name (parameters) -> result {
HEADER = re.compile(r"(?P<entry>ENTRY )?%(?P<name>\S+) \(.*\{$")
#   %name = shapes opcode(operands), attributes
INSTRUCTION = re.compile(r"  (?:ROOT )?%(\S+) = (.*?) ([a-z][\w-]*)\((.*?)\)(?:, (.*))?$")
SHAPE = re.compile(r"(\w+)\[([\d,]*)\]")
REFERENCE = re.compile(r"%([\w.-]+)")
CALLEE = re.compile(r"(?:calls|body|to_apply|true_computation|false_computation)=%([\w.-]+)")


@dataclasses.dataclass(frozen=True)
class ArrayType:
    dtype: str
    sides: tuple[int, ...]

    @property
    def size(self) -> int:
        return math.prod(self.sides)

    @property
    def bytes(self) -> float:
        width = re.search(r"\d+", self.dtype)
        bits = int(width[0]) if width else 8  # a boolean takes a byte
        return self.size * bits / 8

    def __str__(self) -> str:
        return f"{self.dtype}{list(self.sides)}"


@dataclasses.dataclass(frozen=True)
class Instruction:
    name: str
    results: list[ArrayType]
    opcode: str
    operands: list[str]
    attributes: str

    @property
    def bytes(self) -> float:
        return sum(shape.bytes for shape in self.results)

    def find(self, pattern: str) -> str:
        """The first group of `pattern` in the attributes, or an empty string."""
        found = re.search(pattern, self.attributes)
        return found[1] if found else ""

    def callees(self) -> list[str]:
        """The names of the computations that this instruction runs."""
        branches = self.find(r"branch_computations=\{(.*?)\}")
        return CALLEE.findall(self.attributes) + REFERENCE.findall(branches)


Computation = dict[str, Instruction]


def parse(text: str) -> dict[str, Computation]:
    """The computations by name. The outermost is `ENTRY`."""
    computations: dict[str, Computation] = {}
    current: Computation = {}
    for line in text.splitlines():
        header = HEADER.match(line)
        if header:
            current = {}
            computations[ENTRY if header["entry"] else header["name"]] = current
        instruction = INSTRUCTION.match(line)
        if instruction:
            name, results, opcode, operands, attributes = instruction.groups("")
            current[name] = Instruction(
                name, _shapes(results), opcode, REFERENCE.findall(operands), attributes
            )
    return computations


def _shapes(text: str) -> list[ArrayType]:
    shapes = []
    for dtype, sides in SHAPE.findall(text):
        shapes.append(ArrayType(dtype, tuple(int(side) for side in sides.split(",") if side)))
    return shapes
