"""`patch`: eventio's writer in the place of torch's and tensorboardX's."""

from __future__ import annotations

import importlib.util
import sys
import time
from collections.abc import Callable, Sequence
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any

from eventio.writing.writer import SummaryWriter

_TORCH, _TENSORBOARDX = "torch.utils.tensorboard", "tensorboardX"
_HOMES = f"{_TORCH}.writer", f"{_TENSORBOARDX}.writer"


def patch() -> None:
    """Make libraries that create torch's or tensorboardX's `SummaryWriter` create eventio's.

    Neither is imported for that, and neither needs to be installed. Writers and subclasses that
    exist already stay as they are.
    """
    if not any(isinstance(finder, _Finder) for finder in sys.meta_path):
        sys.meta_path.insert(0, _Finder())
    peers = {id(getattr(sys.modules.get(home), "SummaryWriter", SummaryWriter)) for home in _HOMES}
    # Modules that have imported the class hold it under any name.
    for module in list(sys.modules.values()):
        if not issubclass(type(module), ModuleType):  # cffi's libraries only claim to be
            continue
        members = object.__getattribute__(module, "__dict__")  # which wakes no lazy module
        members.update({name: SummaryWriter for name, x in list(members.items()) if id(x) in peers})


class _Finder:
    """Patches torch's writer or tensorboardX on import, or stands in for one that cannot load."""

    def __init__(self) -> None:
        self._stand_ins: set[str] = set()

    def find_spec(self, name: str, path: Sequence[str] | None, target: Any = None) -> Any:
        package, _, module = name.rpartition(".")
        if package in self._stand_ins:
            fill = {"writer": _fill_writer_module, "summary": _put_hparams}.get(module)
            return fill and ModuleSpec(name, _Loader(None, fill))  # type: ignore[arg-type]
        if name not in (_TORCH, _TENSORBOARDX, *_HOMES):
            return None
        others = (x.find_spec(name, path, target) for x in sys.meta_path if x is not self)
        spec = next(filter(None, others), None)
        if name in _HOMES:
            if spec:
                spec.loader = _Loader(spec.loader, _put_writer)  # type: ignore[assignment]
        elif not spec or (name == _TORCH and not importlib.util.find_spec("tensorboard")):
            self._stand_ins.add(name)
            spec = ModuleSpec(name, _Loader(None, _put_writer), is_package=True)  # type: ignore[arg-type]
        return spec


class _Loader:
    def __init__(self, inner: Any, finish: Callable[[ModuleType], None]) -> None:
        self._inner, self._finish = inner, finish

    def create_module(self, spec: ModuleSpec) -> Any:
        return self._inner and self._inner.create_module(spec)

    def exec_module(self, module: ModuleType) -> None:
        if self._inner:
            self._inner.exec_module(module)
        self._finish(module)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._inner, name)


def _put_writer(module: ModuleType) -> None:
    vars(module)["SummaryWriter"] = SummaryWriter


def _fill_writer_module(module: ModuleType) -> None:
    """Make a stand-in for a peer's `writer` module, with the classes that trackers hook into.

    Nothing uses those classes: the writer tells the trackers itself.
    """

    class FileWriter:
        def add_event(self, *arguments: Any, **keywords: Any) -> None: ...

        def add_summary(self, *arguments: Any, **keywords: Any) -> None: ...

    class EventFileWriter: ...

    _put_writer(module)
    vars(module).update(FileWriter=FileWriter, EventFileWriter=EventFileWriter)


def _put_hparams(module: ModuleType) -> None:
    vars(module)["hparams"] = _hparams_summaries


def _hparams_summaries(hparam_dict: Any, *metrics_and_domains: Any, **named: Any) -> list[Any]:
    """Stand in for torch's `hparams`, whose three summaries Lightning and SB3 write themselves.

    Only the second needs any content.
    """
    from eventio.kinds import hparams, wire
    from eventio.proto import Summary

    fields = hparams.encode(hparams.flatten(hparam_dict), time.time(), amends=False)
    return [Summary(), Summary.FromString(wire.summary_value(hparams.TAG, fields)), Summary()]
