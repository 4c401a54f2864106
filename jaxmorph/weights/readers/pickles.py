"""Unpickling that builds data and never runs what a file names."""

import collections
import functools
import pickle
import pickletools
from collections.abc import Callable, Mapping
from typing import IO, Any


class Inert(dict):
    """Stands in for any class or function that a file names. It only keeps the attributes given to it."""

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__()

    def __setstate__(self, state: Any) -> None:
        if isinstance(state, dict):
            self.update(state)

    def __call__(self, *args: Any) -> "Inert":
        return Inert()

    def append(self, item: Any) -> None:
        self[len(self)] = item

    __hash__ = object.__hash__  # type: ignore[assignment]  # enum members are used as keys


def _check_claims(file: IO[bytes]) -> None:
    """Python's unpickler sets aside memory for whatever length or memo index a pickle claims, before reading on."""
    start = file.tell()
    try:
        for count, (opcode, argument, _) in enumerate(pickletools.genops(file)):
            if opcode.name in ("PUT", "LONG_BINPUT") and argument > count:  # type: ignore[operator]
                raise ValueError("a memo index is past the pickle's length")
    except (ValueError, MemoryError) as error:
        raise pickle.UnpicklingError from error
    file.seek(start)


class RestrictedUnpickler(pickle.Unpickler):
    """Resolves only the names in `allowed`."""

    def __init__(
        self,
        file: IO[bytes],
        allowed: Mapping[str, Any],
        persistent: Callable[[Any], Any] | None = None,
    ) -> None:
        _check_claims(file)
        super().__init__(file, encoding="latin1")
        self.allowed = {"collections.OrderedDict": collections.OrderedDict, **allowed}
        self.persistent = persistent

    def persistent_load(self, identifier: Any) -> Any:
        if self.persistent is None:
            raise pickle.UnpicklingError("it refers to data stored elsewhere")
        return self.persistent(identifier)

    def find_class(self, module: str, name: str) -> Any:
        # A pickle can set attributes on whatever it is handed, so it is handed only throwaway objects.
        if (known := self.allowed.get(f"{module}.{name}")) is None:
            return type("Inert", (Inert,), {"origin": f"{module}.{name}"})
        return functools.partial(known) if callable(known) else known
