"""Hash a model that is in memory, so that any edit to it gives its readings another key."""

import sys
from collections.abc import Mapping
from enum import Enum
from functools import partial
from types import CodeType, FunctionType, MethodType, ModuleType
from typing import Any

import torch
from accelerate.utils import align_module_device
from tokenizers import Tokenizer
from torch import Tensor, nn

from affexp.cache import content_key

# These packages' hooks only record outputs or move tensors.
_HOOKING = {"transformers", "accelerate"}
# Code from these packages is known by its name; any other is hashed.
_LIBRARIES = {*_HOOKING, "torch", "tokenizers", "kernels", "bitsandbytes", "peft", "numpy"}
_LIBRARIES |= sys.stdlib_module_names
# Attributes that hold paths, or that change with use and have no effect on any output.
_BOOKKEEPING = {
    *vars(nn.Module()),
    "_output_capturing_hooks_installed",
    "name_or_path",
    "_name_or_path",
    "init_kwargs",
    "deprecation_warnings",
    "_hf_hook",
}


class Unhashable(Exception):
    """Part of the model may depend on state that cannot be seen. The message names that part."""


def fingerprint(network: nn.Module, *more: Any) -> str:
    """A digest of every module's class, tensors and attributes, and of the values in `more`."""
    modules = dict(network.named_modules())
    for name, module in modules.items():
        if _is_intercepted(module):
            raise Unhashable(f"a hook or a replaced forward on {name or 'the whole model'}")
    hasher = _Hasher(modules)
    return content_key([hasher.module(module) for module in modules.values()], hasher.plain(more))


def _is_intercepted(module: nn.Module) -> bool:
    """Whether the user's code runs beside, or in place of, the `forward` of the module's class."""
    everywhere = torch.nn.modules.module
    added = [
        *everywhere._global_forward_hooks.values(),
        *everywhere._global_forward_pre_hooks.values(),
        *module._forward_hooks.values(),
        *module._forward_pre_hooks.values(),
    ]
    owner = next(base for base in type(module).__mro__ if "forward" in vars(base))
    forward = vars(owner)["forward"]
    # accelerate keeps the forward that it wraps as `_old_forward`, and its hooks as `_hf_hook`.
    for name in ("forward", "_old_forward"):
        if name in vars(module) and vars(module)[name] != MethodType(forward, module):
            added.append(vars(module)[name])
    if hook := vars(module).get("_hf_hook"):
        added += getattr(hook, "hooks", [hook])
    as_written = _written_name(forward).endswith(f"{owner.__name__}.forward")
    return not (as_written or _comes_from(_LIBRARIES, forward)) or not all(
        _comes_from(_HOOKING, one) for one in added
    )


def _written_name(function: Any) -> str:
    """The name in the source, which `functools.wraps` does not change."""
    return function.__code__.co_qualname if isinstance(function, FunctionType) else ""


def _comes_from(packages: set[str], value: Any) -> bool:
    """Whether a function and all that it wraps, a class, or an object's class is from these."""
    if isinstance(value, partial):
        return _comes_from(packages, value.func)
    if isinstance(value, MethodType):
        return _comes_from(packages, value.__func__)
    if isinstance(value, FunctionType):
        if hasattr(value, "__wrapped__") and not _comes_from(packages, value.__wrapped__):
            return False
        home = value.__globals__.get("__name__", "")
    else:
        home = (value if isinstance(value, type) else type(value)).__module__
    return home.partition(".")[0] in packages


class _Hasher:
    """Turns objects into what `content_key` accepts. One that is met again becomes a reference."""

    def __init__(self, modules: Mapping[str, nn.Module]) -> None:
        # The objects are kept, so that no other can take their ids.
        self._seen: dict[int, tuple[str | int, Any]] = {
            id(module): (name, module) for name, module in modules.items()
        }

    def module(self, module: nn.Module) -> Any:
        # Offloaded weights are present only inside this block.
        with align_module_device(module):
            tensors = {
                name: None if tensor is None else self._tensor(tensor)
                for name, tensor in (module._parameters | module._buffers).items()
            }
        return tensors, self.plain([type(module), module._modules]), self._attributes(module)

    def plain(self, value: Any) -> Any:
        if value is None or isinstance(value, str | bytes | int | float):
            return value
        if isinstance(value, Enum | torch.dtype | torch.device | slice | range | complex):
            return str(value)
        if isinstance(value, dict):
            return [[self.plain(key), self.plain(value[key])] for key in sorted(value, key=repr)]
        if isinstance(value, set | frozenset):
            return self.plain(sorted(value, key=repr))
        if isinstance(value, list | tuple):
            return [self.plain(part) for part in value]
        if id(value) not in self._seen:
            self._seen[id(value)] = len(self._seen), value
            return self._object(value)
        return {"see": self._seen[id(value)][0]}

    def _object(self, value: Any) -> Any:
        match value:
            case Tensor():
                return self._tensor(value)
            case nn.Module():
                return self.module(value)
            case Tokenizer():
                return value.to_str()
            case ModuleType():
                return value.__name__
            case partial():
                return self.plain([value.func, value.args, value.keywords])
            case MethodType():
                return self.plain([value.__func__, value.__self__])
            case staticmethod() | classmethod():
                return self.plain(value.__func__)
            case property():
                return self.plain(value.fget)
            case CodeType():
                return self.plain([value.co_code, value.co_consts, value.co_names])
            case FunctionType():
                return self._function(value)
            case type():
                return self._class(value)
        if hasattr(value, "__array__"):
            return self.plain(value.__array__().tolist())
        if hasattr(value, "__dict__"):
            return self.plain(type(value)), self._attributes(value)
        if not _comes_from(_LIBRARIES, value):
            raise Unhashable(f"an attribute of the type {type(value).__name__}")
        # An address in the text makes the key differ, which errs on the safe side.
        return getattr(value, "__qualname__", None) or repr(value)

    def _attributes(self, owner: Any) -> Any:
        return self.plain({k: v for k, v in vars(owner).items() if k not in _BOOKKEEPING})

    def _tensor(self, tensor: Tensor) -> Any:
        """A quantised tensor keeps its scales in attributes."""
        try:
            content = tensor.data.cpu().contiguous().view(-1).view(torch.uint8).numpy()
        except (RuntimeError, TypeError):
            raise Unhashable(f"a tensor of the type {type(tensor).__name__}") from None
        return str(tensor.dtype), tensor.shape, content_key(content), self._attributes(tensor)

    def _class(self, kind: type) -> Any:
        name = f"{kind.__module__}.{kind.__qualname__}"
        if _comes_from(_LIBRARIES, kind):
            return name
        members = {k: v for k, v in vars(kind).items() if callable(v) or not k.startswith("_")}
        return name, self.plain([kind.__bases__, members])

    def _function(self, function: FunctionType) -> Any:
        if _comes_from(_LIBRARIES, function):
            return _written_name(function)
        code, known = function.__code__, function.__globals__
        return self.plain(
            [
                code,
                function.__defaults__,
                function.__kwdefaults__,
                [cell.cell_contents for cell in function.__closure__ or ()],
                {name: known[name] for name in code.co_names if name in known},
            ]
        )
