"""Modules that have moved since a release. A pickle names each class by its module."""

from __future__ import annotations

import importlib
from importlib.machinery import ModuleSpec
from types import ModuleType

_NEW_HOMES = {
    "eventio.analysis": "eventio.queries",
    "eventio.analysis.axes": "eventio.queries.axes",
    "eventio.analysis.comparison": "eventio.queries.comparison",
    "eventio.analysis.memory": "eventio.queries.memory",
    "eventio.analysis.reduction": "eventio.queries.reduction",
    "eventio.analysis.series": "eventio.model.series",
    "eventio.analysis.statistics": "eventio.queries.statistics",
    "eventio.analysis.table": "eventio.api.table",
    "eventio.rewriting": "eventio.writing.rewriting",
    "eventio.rewriting.plan": "eventio.writing.rewriting.plan",
    "eventio.writing.run": "eventio.writing.run_state",
    "eventio.writing.state": "eventio.writing.writer_state",
    "eventio.kinds.node": "eventio.kinds.graph",
    "eventio.kinds.pixels": "eventio.kinds.image.pixels",
    "eventio.writing.messages": "eventio.writing.methods.messages",
    "eventio.writing.output": "eventio.writing.outputs.base",
}


class MovedModules:
    """An importer that gives each old name a module with the contents of its new home."""

    def find_spec(self, name: str, path: object, target: object = None) -> ModuleSpec | None:
        return ModuleSpec(name, self, is_package=True) if name in _NEW_HOMES else None  # type: ignore[arg-type]

    def create_module(self, spec: ModuleSpec) -> None:
        return None

    def exec_module(self, module: ModuleType) -> None:
        home = vars(importlib.import_module(_NEW_HOMES[module.__name__]))
        vars(module).update({name: x for name, x in home.items() if not name.startswith("__")})
