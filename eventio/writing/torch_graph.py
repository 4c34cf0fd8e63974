"""A torch module's graph, found by running it once and watching the calls that it makes."""

from __future__ import annotations

import collections
import contextlib
import inspect
import itertools
from collections.abc import Callable, Iterator, Mapping
from typing import Any

import torch
from torch.overrides import TorchFunctionMode
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils.weak import WeakIdKeyDictionary

from eventio.errors import InputError
from eventio.kinds.graph import Graph, Node
from eventio.writing import script_graph


class ExampleError(InputError, RuntimeError):
    """The model failed on its example. Callers of torch's writer catch a RuntimeError."""


def trace(model: Any, example: Any) -> Graph:
    args, kwargs = _arguments(model, _cloned(example))
    no_example = example is None or (isinstance(example, list | tuple) and not example)
    if no_example and isinstance(model, torch.jit.ScriptModule):
        return script_graph.convert(model)
    recorder = _Recorder(model)
    for label, tensor in _tensors({**_named(model, args), **kwargs}):
        recorder.add(f"input/{label}", "Input", [], [tensor])
    try:
        with _undisturbed(model), recorder.watching():
            output = model(*args, **kwargs)
    except Exception as error:
        advice = "; pass an example as input_to_model" if example is None else ""
        raise ExampleError(f"the model failed on the example input: {error}{advice}") from error
    for label, tensor in _tensors(output):
        recorder.add(f"output/{label or 'result'}", "Output", [tensor], [tensor])
    return Graph(recorder.nodes)


def _arguments(model: Any, example: Any) -> tuple[tuple[Any, ...], dict[str, Any]]:
    """Split an example into args and kwargs. A dict is kwargs if `forward` takes its keys."""
    if example is None:
        return (), {}
    if isinstance(example, list | tuple):
        fits = _accepts(model, *example) or not _accepts(model, example)
        return (tuple(example) if fits else (example,)), {}
    by_name = isinstance(example, Mapping) and all(isinstance(key, str) for key in example)
    return ((), dict(example)) if by_name and _accepts(model, **example) else ((example,), {})


def _accepts(model: Any, /, *args: Any, **kwargs: Any) -> bool:
    try:
        inspect.signature(model.forward).bind(*args, **kwargs)
    except (TypeError, ValueError):
        return False
    return True


def _named(model: Any, args: tuple[Any, ...]) -> dict[str, Any]:
    try:
        return dict(inspect.signature(model.forward).bind(*args).arguments)
    except (TypeError, ValueError):  # compiled modules have no signature
        return {str(index): value for index, value in enumerate(args)}


def _cloned(value: Any) -> Any:
    """Copy an example's tensors, so that an in-place layer cannot change the caller's."""
    if isinstance(value, torch.Tensor):
        return value.detach().clone()
    if type(value) in (list, tuple):
        return type(value)(map(_cloned, value))
    return {key: _cloned(item) for key, item in value.items()} if type(value) is dict else value


def _tensors(value: Any, label: str = "") -> Iterator[tuple[str, Any]]:
    if isinstance(value, torch.Tensor):
        yield label, value
    elif isinstance(value, list | tuple | Mapping):
        for key, item in value.items() if isinstance(value, Mapping) else enumerate(value):
            yield from _tensors(item, f"{label}.{key}" if label else str(key))


@contextlib.contextmanager
def _undisturbed(model: Any) -> Iterator[None]:
    """Run in evaluation mode, then put back the modes, the buffers and the random state."""
    modes = [(module, module.training) for module in model.modules()]
    buffers = [
        (module, name, buffer, buffer.detach().clone())
        for module in model.modules()
        for name, buffer in module.named_buffers(recurse=False)
        if not torch.nn.parameter.is_lazy(buffer)
    ]
    devices = {tensor.device for tensor in model.parameters() if tensor.is_cuda}
    with torch.no_grad(), torch.random.fork_rng(devices):
        try:
            model.eval()
            yield
        finally:
            for module, training in modes:
                module.training = training
            for module, name, buffer, saved in buffers:
                if buffer.shape != saved.shape or not (
                    buffer.is_meta or torch.equal(buffer, saved)
                ):
                    buffer.resize_(saved.shape).copy_(saved)
                setattr(module, name, buffer)


class _Recorder:
    def __init__(self, model: Any) -> None:
        self.nodes: list[Node] = []
        self._producers = WeakIdKeyDictionary()
        self._taken: collections.Counter[str] = collections.Counter()
        self._depth = 0
        self._scopes: dict[Any, str] = {}
        self._stack = [type(model).__name__]
        self._weights = {}
        paths = {"": self._stack[0]}
        for path, module in model.named_modules():
            if path:
                parent, _, name = path.rpartition(".")
                paths[path] = f"{paths[parent]}/{type(module).__name__}[{name}]"
            self._scopes[module] = paths[path]
            own = itertools.chain(
                module.named_parameters(recurse=False), module.named_buffers(recurse=False)
            )
            self._weights.update({id(tensor): f"{paths[path]}/{name}" for name, tensor in own})

    @contextlib.contextmanager
    def watching(self) -> Iterator[None]:
        hooks = torch.nn.modules.module
        with (
            hooks.register_module_forward_pre_hook(self._enter),
            hooks.register_module_forward_hook(self._leave, always_call=True),
            _PythonCalls(self.call),
            _CompiledCalls(self.call),
        ):
            yield

    def _enter(self, module: Any, args: Any) -> None:
        if module in self._scopes:
            self._stack.append(self._scopes[module])

    def _leave(self, module: Any, args: Any, output: Any) -> None:
        if module in self._scopes:
            self._stack.pop()

    def call(self, function: Callable[..., Any], args: Any, kwargs: Any) -> Any:
        """Run a torch function. Only the outermost of nested calls becomes a node."""
        self._depth += 1
        try:
            result = function(*args, **kwargs)
            op = _op_name(function)
            outputs = [args[0]] if op == "setitem" else [x for _, x in _tensors(result)]
            if outputs and self._depth == 1:
                inputs = [tensor for _, tensor in _tensors([args, kwargs])]
                self.add(f"{self._stack[-1]}/{op}", op, inputs, outputs)
            return result
        finally:
            self._depth -= 1

    def add(self, name: str, op: str, inputs: list[Any], outputs: list[Any]) -> None:
        sources = [self._source(tensor) for tensor in inputs]
        name = name.replace(":", "_")
        self._taken[name] += 1
        name += f"#{self._taken[name]}" if self._taken[name] > 1 else ""
        shapes = [None if tensor.is_nested else tuple(tensor.shape) for tensor in outputs]
        dtype = str(outputs[0].dtype).removeprefix("torch.")
        self.nodes.append(Node(name, op, sources, attrs={"dtype": dtype}, output_shapes=shapes))
        if op != "Output":
            for index, tensor in enumerate(outputs):
                self._producers[tensor] = f"{name}:{index}" if index else name

    def _source(self, tensor: Any) -> str:
        if tensor not in self._producers:
            name = self._weights.get(id(tensor))
            op = "Parameter" if isinstance(tensor, torch.nn.Parameter) else "Buffer"
            self.add(name or f"{self._stack[-1]}/constant", op if name else "Const", [], [tensor])
        return str(self._producers[tensor])


def _op_name(function: Any) -> str:
    name = getattr(function, "__name__", "op")
    if name == "__get__":  # a property, such as `.T`
        name = getattr(function.__self__, "__name__", name)
    return str(name).partition(".")[0].strip("_")


class _PythonCalls(TorchFunctionMode):
    def __init__(self, call: Callable[..., Any]) -> None:
        super().__init__()
        self._call = call

    def __torch_function__(
        self, function: Any, types: Any, args: Any = (), kwargs: Any = None
    ) -> Any:
        return self._call(function, args, kwargs or {})


class _CompiledCalls(TorchDispatchMode):
    """Sees the operations inside TorchScript modules, which never pass through Python."""

    def __init__(self, call: Callable[..., Any]) -> None:
        super().__init__()
        self._call = call

    def __torch_dispatch__(
        self, function: Any, types: Any, args: Any = (), kwargs: Any = None
    ) -> Any:
        return self._call(function, args, kwargs or {})
