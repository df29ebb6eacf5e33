"""Imports and includes point one way, and importing the package stays light."""

import ast
import graphlib
import re
import subprocess
import sys
from importlib.util import resolve_name

import pytest
from manual import ROOT

PACKAGE, CSRC = ROOT / "src" / "ltbulk", ROOT / "csrc"

# From the top down, as in docs/architecture.md. The rest of the package lies at "*".
PYTHON_LAYERS = [
    "__main__",
    "cli",
    "spark",
    "tables",
    "lorawan",
    "keyring",
    "_keyfile",
    "_formats",
    "*",
    "_native",
    "_errors",
]
C_LAYERS = ["modes", "backends", "masking", "ciphers", "words"]


def python_imports():
    """Each module's relative imports, those inside functions too."""
    paths = {
        ".".join(path.relative_to(PACKAGE.parent).with_suffix("").parts): path
        for path in PACKAGE.rglob("*.py")
    }
    modules = {name.removesuffix(".__init__") for name in paths}
    graph = {}
    for name, path in paths.items():
        imported = graph[name.removesuffix(".__init__")] = set()
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
            if isinstance(node, ast.ImportFrom) and node.level:
                source = resolve_name(
                    "." * node.level + (node.module or ""), name.rpartition(".")[0]
                )
                for alias in node.names:
                    whole = f"{source}.{alias.name}"
                    imported.add(whole if whole in modules else source)
    return graph


def depth(module):
    top = module.split(".")[1]
    return PYTHON_LAYERS.index(top if top in PYTHON_LAYERS else "*")


def test_python_imports_point_down():
    graph = python_imports()
    assert "ltbulk.tables" in graph["ltbulk.spark"]
    graphlib.TopologicalSorter(graph).prepare()  # raises on a cycle
    del graph["ltbulk"]
    pairs = [(module, other) for module, others in graph.items() for other in others]
    assert [pair for pair in pairs if pair[1] == "ltbulk" or depth(pair[0]) > depth(pair[1])] == []


def test_only_one_package_touches_cffi():
    users = [
        module for module, others in python_imports().items() if "ltbulk._native._cffi" in others
    ]
    assert {module.split(".")[1] for module in users} == {"_native"}


@pytest.mark.parametrize("layer", C_LAYERS[1:])
def test_c_includes_point_down(layer):
    above = C_LAYERS[: C_LAYERS.index(layer)]
    sources = "".join(path.read_text(encoding="utf-8") for path in (CSRC / layer).iterdir())
    assert "#include" in sources
    assert set(re.findall(r'#include "\.\./(\w+)/', sources)).isdisjoint(above)


def test_names_that_are_imported_late_can_be_found():
    code = "import ltbulk; assert 'Keyring' in dir(ltbulk); from ltbulk import *; Keyring"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


def test_importing_loads_no_other_library():
    code = (
        "import sys, numpy; old = set(sys.modules); import ltbulk; print(*set(sys.modules) - old)"
    )
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True)
    loaded = {name.split(".")[0] for name in done.stdout.split()}
    assert loaded - sys.stdlib_module_names - {"numpy"} == {"ltbulk", "_cffi_backend"}
