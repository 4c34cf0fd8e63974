"""Modules that have moved since a release. A pickle names each class by its module."""

from __future__ import annotations

import importlib
from importlib.machinery import ModuleSpec
from types import ModuleType

_NEW_HOMES = {
    "eventio.kinds.node": "eventio.kinds.graph",
    "eventio.kinds.pixels": "eventio.kinds.image.pixels",
    "eventio.writing.messages": "eventio.writing.methods.messages",
    "eventio.writing.output": "eventio.writing.outputs.base",
}


class MovedModules:
    """An importer that gives each old name a module with the contents of its new home."""

    def find_spec(self, name: str, path: object, target: object = None) -> ModuleSpec | None:
        return ModuleSpec(name, self) if name in _NEW_HOMES else None  # type: ignore[arg-type]

    def create_module(self, spec: ModuleSpec) -> None:
        return None

    def exec_module(self, module: ModuleType) -> None:
        home = vars(importlib.import_module(_NEW_HOMES[module.__name__]))
        vars(module).update({name: x for name, x in home.items() if not name.startswith("__")})
