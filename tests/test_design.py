"""The shape of the source, where import-linter cannot see it."""

import ast
import re
from collections import Counter, defaultdict
from graphlib import TopologicalSorter
from pathlib import Path

import grimp

ROOT = Path(__file__).parent.parent
SOURCE = ROOT / "src/revoir"
MOST_FILES = 16  # With `__init__.py` or `conftest.py`.
SQL = re.compile(r"\b(SELECT\b.*\bFROM|INSERT( OR \w+)? INTO|UPDATE \w+ SET|DELETE FROM|PRAGMA) ", re.DOTALL)


def parsed():
    return ((path.relative_to(SOURCE), ast.parse(path.read_text("utf-8"))) for path in SOURCE.rglob("*.py"))


def test_no_folder_is_crowded():
    files = [path for top in ("src", "tests", "benchmarks") for path in (ROOT / top).rglob("*.py")]
    sizes = Counter(str(path.parent.relative_to(ROOT)) for path in files if ".work" not in path.parts)
    assert {folder: size for folder, size in sizes.items() if size > MOST_FILES} == {}


def test_no_two_public_classes_share_a_name():
    places = defaultdict(list)
    for path, tree in parsed():
        for node in tree.body:
            if isinstance(node, ast.ClassDef) and not node.name.startswith("_"):
                places[node.name].append(str(path))
    assert {name: paths for name, paths in places.items() if len(paths) > 1} == {}


def test_no_modules_import_each_other_in_a_circle():
    """Imports inside functions, and those for types alone, count too."""
    graph = grimp.build_graph("revoir", cache_dir=None)
    imports = {module: graph.find_modules_directly_imported_by(module) for module in graph.modules}
    assert len(list(TopologicalSorter(imports).static_order())) == len(imports)


def test_only_the_archive_touches_its_database():
    """home/profile edits the browser's own databases."""
    found = [
        f"{path}:{node.lineno}"
        for path, tree in parsed()
        if not path.is_relative_to("archive") and not path.is_relative_to("home/profile")
        for node in ast.walk(tree)
        if (isinstance(node, ast.Attribute) and node.attr == "database")
        or (isinstance(node, ast.Constant) and isinstance(node.value, str) and SQL.search(node.value))
        or (isinstance(node, ast.Import) and {"apsw", "sqlite3"} & {alias.name for alias in node.names})
    ]
    assert found == []
