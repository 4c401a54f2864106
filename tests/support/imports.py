"""Who imports whom in the package, read from the source so that lazy imports count too."""

import ast
from pathlib import Path

import jaxmorph

PACKAGE = Path(jaxmorph.__file__).parent


def module_name(path: Path) -> str:
    parts = path.relative_to(PACKAGE.parent).with_suffix("").parts
    return ".".join(parts).removesuffix(".__init__")


def imported_modules(source: str, modules: set[str]) -> set[str]:
    """Those of `modules` that the source imports anywhere, inside functions too."""
    imported = set()
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Import):
            imported.update(alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            assert node.level == 0, "imports are absolute"
            for alias in node.names:
                submodule = f"{node.module}.{alias.name}"
                imported.add(submodule if submodule in modules else node.module)
    return imported & modules


def import_graph() -> dict[str, set[str]]:
    """For each module of the package and each config, the others that it imports."""
    paths = {module_name(path): path for path in PACKAGE.rglob("*.py")}
    for path in (Path(__file__).parents[2] / "configs").glob("*.py"):
        paths[f"jaxmorph.configs.{path.stem}".removesuffix(".__init__")] = path

    modules = set(paths)
    return {name: imported_modules(path.read_text(), modules) for name, path in paths.items()}
