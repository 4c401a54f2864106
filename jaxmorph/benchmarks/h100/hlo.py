"""Reads the text of a program that XLA has optimised."""

import dataclasses
import math
import re

HEADER = re.compile(r"(ENTRY )?%(\S+) \(.*\{$")
INSTRUCTION = re.compile(r"  (?:ROOT )?%(\S+) = (.*?) ([a-z][\w-]*)\((.*?)\)(?:, (.*))?$")
ENTRY = "ENTRY"


@dataclasses.dataclass(frozen=True)
class Shape:
    dtype: str
    sides: tuple[int, ...]

    @property
    def size(self) -> int:
        return math.prod(self.sides)

    @property
    def bytes(self) -> float:
        bits = re.search(r"\d+", self.dtype)
        return self.size * (int(bits[0]) if bits else 8) / 8

    def __str__(self) -> str:
        return f"{self.dtype}{list(self.sides)}"


@dataclasses.dataclass(frozen=True)
class Instruction:
    name: str
    results: list[Shape]
    opcode: str
    operands: list[str]
    attributes: str

    @property
    def bytes(self) -> float:
        return sum(shape.bytes for shape in self.results)

    def find(self, pattern: str) -> str:
        """The first group of `pattern` in the attributes, or nothing."""
        found = re.search(pattern, self.attributes)
        return found[1] if found else ""

    def callees(self) -> list[str]:
        single = re.findall(
            r"(?:calls|body|to_apply|true_computation|false_computation)=%([\w.-]+)",
            self.attributes,
        )
        return single + re.findall(r"%([\w.-]+)", self.find(r"branch_computations=\{(.*?)\}"))


Computation = dict[str, Instruction]


def parse(text: str) -> dict[str, Computation]:
    """The computations by name. The outermost is `ENTRY`."""
    computations: dict[str, Computation] = {}
    current: Computation = {}
    for line in text.splitlines():
        if header := HEADER.match(line):
            current = computations.setdefault(ENTRY if header[1] else header[2], {})
        elif found := INSTRUCTION.match(line):
            name, results, opcode, operands, attributes = found.groups("")
            current[name] = Instruction(
                name, _shapes(results), opcode, re.findall(r"%([\w.-]+)", operands), attributes
            )
    return computations


def _shapes(text: str) -> list[Shape]:
    found = re.findall(r"(\w+)\[([\d,]*)\]", text)
    return [
        Shape(dtype, tuple(int(side) for side in sides.split(",") if side))
        for dtype, sides in found
    ]
