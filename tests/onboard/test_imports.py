import ast
from graphlib import TopologicalSorter
from pathlib import Path

import marl.onboard


def test_no_module_imports_itself_by_way_of_others_even_late_or_for_types():
    imports = {}
    for path in Path(marl.onboard.__file__).parent.glob("*.py"):
        names = imports[f"marl.onboard.{path.stem}"] = set()
        for node in ast.walk(ast.parse(path.read_bytes())):
            if isinstance(node, ast.ImportFrom):
                names |= {node.module, *(f"{node.module}.{x.name}" for x in node.names)}
    order = list(TopologicalSorter(imports).static_order())  # it raises on a cycle
    assert order.index("marl.onboard.planner") < order.index("marl.onboard.onboard")
