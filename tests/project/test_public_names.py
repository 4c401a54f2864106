"""What `import jaxmorph` offers is typed, documented, and listed alike everywhere."""

import ast
import inspect
import typing
from pathlib import Path

import pytest

import jaxmorph
from tests.support.commands import ROOT

FUNCTIONS = [name for name in jaxmorph.__all__ if name.islower()]


def test_type_checkers_see_the_names_that_programs_get():
    imported = {}
    for node in ast.walk(ast.parse(Path(jaxmorph.__file__).read_text())):
        if isinstance(node, ast.ImportFrom) and node.module.startswith("jaxmorph."):
            imported |= {alias.name: node.module for alias in node.names}

    assert imported == {name: getattr(jaxmorph, name).__module__ for name in jaxmorph.__all__}
    assert set(imported) <= set(dir(jaxmorph))


def classes_in(annotation):
    """The classes in a type such as `Verdict | list[Verdict | Failure]`."""
    arguments = typing.get_args(annotation)
    if not arguments:
        return {annotation}
    return set().union(*map(classes_in, arguments))


@pytest.mark.parametrize("name", FUNCTIONS)
def test_a_function_has_named_parameters_and_returns_public_types(name):
    function = getattr(jaxmorph, name)
    kinds = [parameter.kind for parameter in inspect.signature(function).parameters.values()]
    assert inspect.Parameter.VAR_KEYWORD not in kinds

    for returned in classes_in(typing.get_type_hints(function)["return"]):
        assert returned is not typing.Any
        if returned.__module__.startswith("jaxmorph"):
            assert getattr(jaxmorph, returned.__name__) is returned


@pytest.mark.parametrize("name", FUNCTIONS)
def test_a_function_has_help_a_typed_use_and_a_place_in_the_manual(name):
    assert "Args:" in getattr(jaxmorph, name).__doc__
    assert f"jaxmorph.{name}(" in (ROOT / ".ci/typed_uses.py").read_text()
    assert f"`{name}(" in (ROOT / "docs/api.md").read_text()
