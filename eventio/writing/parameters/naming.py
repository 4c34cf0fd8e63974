"""Finding the weights and gradients of a model, and the name of each.

A name is the path to the tensor, joined by dots. Wrappers leave no trace in it, so a training's
tags stay the same when it is compiled or distributed.
"""

from __future__ import annotations

import re
import sys
from collections.abc import Iterable, Iterator, Mapping
from typing import Any, NamedTuple

from eventio.errors import InputError
from eventio.lazy import loaded_class
from eventio.model.parameter_tags import GRADIENT, WEIGHT

_WRAPPERS = re.compile(
    r"(?<![^.])(_orig_mod|_fsdp_wrapped_module|_checkpoint_wrapped_module)(\.|$)"
)


class Leaf(NamedTuple):
    name: str
    array: Any
    is_shard: bool = False  # although the array itself does not show it


def weights_and_gradients(model: Any, gradients: Any) -> Iterator[tuple[str, Leaf]]:
    """Yield each tensor with what it is. Without `gradients`, torch's tensors give their own."""
    weights = list(_without_ties(_leaves(model, "")))
    yield from ((WEIGHT, leaf) for leaf in weights)
    if gradients is None:
        found = _own_gradients(weights)
    elif isinstance(gradients, list | tuple) and _is_module(model):
        found = _in_the_order_of(weights, gradients)
    else:
        found = _leaves(gradients, "")
    yield from ((GRADIENT, leaf) for leaf in found)


def _is_module(node: Any) -> bool:
    is_torch = isinstance(node, loaded_class("torch.nn", "Module"))
    return is_torch or hasattr(type(node), "trainable_variables")


def _without_ties(leaves: Iterable[Leaf]) -> Iterator[Leaf]:
    """Keep only the first name of a torch parameter that several layers share."""
    parameter, seen = loaded_class("torch.nn", "Parameter"), set()
    for leaf in leaves:
        if id(leaf.array) not in seen:
            yield leaf
        if isinstance(leaf.array, parameter):
            seen.add(id(leaf.array))


def _own_gradients(weights: list[Leaf]) -> Iterator[Leaf]:
    tensor = loaded_class("torch", "Tensor")
    for name, weight, is_shard in weights:
        may_have_one = isinstance(weight, tensor) and (weight.is_leaf or weight.retains_grad)
        if may_have_one and (gradient := weight.grad) is not None:
            yield Leaf(name, gradient, is_shard)


def _in_the_order_of(weights: list[Leaf], gradients: Any) -> Iterator[Leaf]:
    """Name a list of gradients, as `autograd.grad` and `GradientTape` return."""
    trained = [x for x in weights if getattr(x.array, "requires_grad", True)]
    if len(trained) != len(gradients):
        raise InputError(
            f"there are {len(gradients)} gradients for {len(trained)} trainable weights; "
            "give one for each, or a dict of them by name"
        )
    for weight, gradient in zip(trained, gradients, strict=True):
        if gradient is not None:
            yield weight._replace(array=gradient)


def _below(path: str, key: Any) -> str:
    return f"{path}.{key}" if path else str(key)


def _leaves(node: Any, path: str) -> Iterator[Leaf]:
    if isinstance(node, loaded_class("keras", "Variable")):
        node = node.value
    if _is_array(node):
        yield Leaf(_WRAPPERS.sub("", path), node)
    elif hasattr(type(node), "trainable_variables"):  # Keras, whose layers may be torch's too
        for variable in node.trainable_variables:
            name = getattr(variable, "path", None) or variable.name.removesuffix(":0")
            yield from _leaves(variable, _below(path, name.replace("/", ".")))
    elif isinstance(node, loaded_class("torch.nn", "Module")):
        yield from _torch_parameters(node, path, is_sharded=None)
    else:
        for key, child in _children(node):
            yield from _leaves(child, path if key is None else _below(path, key))


def _is_array(node: Any) -> bool:
    if isinstance(node, loaded_class("flax.nnx", "Variable")):
        return False
    return hasattr(type(node), "shape") and hasattr(node, "dtype")


def _children(node: Any) -> Iterable[tuple[Any, Any]]:
    """Return what a container holds, by key. A box around one array has the key None."""
    if isinstance(node, loaded_class("mlx.nn", "Module")):
        node = node.parameters()
    elif isinstance(node, loaded_class("flax.nnx", "Module")):
        nnx = sys.modules["flax.nnx"]
        node = nnx.state(node, nnx.Param)
    if isinstance(node, Mapping):
        return node.items()
    if isinstance(node, list | tuple):
        return zip(getattr(node, "_fields", range(len(node))), node, strict=True)
    if isinstance(node, Iterator):  # such as `parameters()` or `named_parameters()`
        return (x if _is_named(x) else (number, x) for number, x in enumerate(node))
    if tree_util := sys.modules.get("jax.tree_util"):
        children, _ = tree_util.tree_flatten_with_path(node, is_leaf=lambda x: x is not node)
        keyed = [(_jax_key(keys[0]), child) for keys, child in children if keys]
        return [(None, keyed[0][1])] if [key for key, _ in keyed] == ["value"] else keyed
    return ()


def _is_named(item: Any) -> bool:
    return isinstance(item, tuple) and len(item) == 2 and isinstance(item[0], str)


def _jax_key(key: Any) -> Any:
    return next((getattr(key, x) for x in ("name", "key", "idx") if hasattr(key, x)), key)


def _torch_parameters(module: Any, path: str, is_sharded: bool | None) -> Iterator[Leaf]:
    """Yield a module's parameters. `is_sharded` is what the nearest FSDP1 wrapper says, if any."""
    torch = sys.modules["torch"]
    if isinstance(module, loaded_class("torch.distributed.fsdp", "FullyShardedDataParallel")):
        is_gathered = module.training_state.name == "SUMMON_FULL_PARAMS"
        is_sharded = module.sharding_strategy.name != "NO_SHARD" and not is_gathered
    for name, parameter in module._parameters.items():
        if parameter is not None:
            is_flattened = hasattr(parameter, "_fsdp_flattened") or name == "_flat_param"
            yield Leaf(_below(path, name), parameter, is_flattened and is_sharded is not False)
    replicating = (torch.nn.parallel.DistributedDataParallel, torch.nn.DataParallel)
    for name, child in module.named_children():
        is_wrapped = isinstance(module, replicating) or _WRAPPERS.fullmatch(name)
        yield from _torch_parameters(child, path if is_wrapped else _below(path, name), is_sharded)
