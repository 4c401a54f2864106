"""Unpickling that builds data and never runs what a file names."""

import collections
import functools
import pickle
import pickletools
from collections.abc import Callable, Mapping
from typing import IO, Any


class Inert(dict):
    """Stands in for any class or function that a file names.

    It accepts whatever a pickle does to an object, and keeps only the attributes and items that it
    is given. So a stored `argparse.Namespace` still shows its options.
    """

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


class RestrictedUnpickler(pickle.Unpickler):
    """Resolves only the dotted names in `allowed`. Any other name becomes an `Inert`.

    `persistent` resolves a pickle's references to data that is stored outside it.
    """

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
        # A pickle can set attributes on whatever it is handed. So it is handed only throwaway
        # objects: a new subclass of Inert, or a new wrapper around an allowed function.
        full_name = f"{module}.{name}"
        known = self.allowed.get(full_name)
        if known is None:
            return type("Inert", (Inert,), {"origin": full_name})
        if callable(known):
            return functools.partial(known)
        return known


def _check_claims(file: IO[bytes]) -> None:
    """Refuses a pickle that claims more data than it has, and leaves the file where it was.

    Python's unpickler sets memory aside for any length or memo index before it reads on.
    `pickletools` checks the lengths, and no honest memo index is past the number of opcodes so far.
    """
    start = file.tell()
    try:
        for count, (opcode, argument, _) in enumerate(pickletools.genops(file)):
            if opcode.name in ("PUT", "LONG_BINPUT") and argument > count:  # type: ignore[operator]
                raise ValueError("a memo index is past the pickle's length")
    except (ValueError, MemoryError) as error:
        raise pickle.UnpicklingError from error
    file.seek(start)
