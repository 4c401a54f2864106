"""Imports point down the list of layers in docs/architecture.md."""

import ast
import subprocess
import sys
from pathlib import Path

import jaxmorph

LAYERS = [
    {"__init__", "__main__", "train", "cli"},
    {"api", "benchmarks"},
    {"configs"},
    {"evaluation"},
    {"training", "scores"},
    {"data"},
    {"methods"},
    {"faces"},
    {"weights"},
    {"losses", "metrics"},
    {"models"},
    {"nn"},
    {"imaging"},
    {"backend", "io"},
    {"errors"},
    {"progress"},
]
DEPTH = {name: depth for depth, names in enumerate(LAYERS) for name in names}
PACKAGE = Path(jaxmorph.__file__).parent


def imported_layers(path):
    for node in ast.walk(ast.parse(path.read_text())):
        if isinstance(node, ast.Import | ast.ImportFrom):
            prefix = f"{node.module}." if isinstance(node, ast.ImportFrom) else ""
            names = [(prefix + alias.name).split(".") for alias in node.names]
            yield from (name[1] for name in names if name[0] == "jaxmorph" and name[1:])


def test_imports_point_down():
    upward = [
        f"{path} imports {layer}"
        for path in PACKAGE.rglob("*.py")
        for layer in imported_layers(path)
        if DEPTH[layer] < DEPTH[path.relative_to(PACKAGE).parts[0].removesuffix(".py")]
    ]
    assert not upward


def test_heavy_libraries_load_only_when_needed():
    program = (
        "import sys, jaxmorph.cli; assert not {'jax', 'numpy'} & set(sys.modules);"
        "import jaxmorph.api.morphing, jaxmorph.methods.morph.splice, jaxmorph.api.measuring;"
        "assert 'jax' not in sys.modules;"
        "import jaxmorph.training.loop; assert not {'dlib', 'torch', 'tensorflow_datasets'} & set(sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", program]).returncode == 0
