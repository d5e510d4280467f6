"""Locate the blocks of any architecture, and the sub-layers that write to the residual stream."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from typing import Any

import torch
from torch import Tensor, nn

from affexp.errors import AffexpError
from affexp.lm.loading import LanguageModel, text_config

# A hybrid model has a recurrent or convolutional layer in the place of some blocks' attention.
_ATTENTION = (
    *("self_attn", "attn", "attention", "self_attention", "layer.0.SelfAttention"),
    *("linear_attn", "mamba", "conv", "temporal_block"),
)
_MLP = ("mlp", "feed_forward", "ffn", "block_sparse_moe", "fc2", "layer.1.DenseReluDense")
# Where a block has a norm after its MLP, each sub-layer's output is normalised before it is added.
_ATTENTION_NORMS = ("post_attention_layernorm", "post_self_attn_layernorm")
_MLP_NORMS = ("post_feedforward_layernorm",)


def find_blocks(body: Any, path: str | None) -> list[nn.Module]:
    """The list of modules at `path`, or else the one that is as long as the model is deep."""
    lists = {name: part for name, part in body.named_modules() if isinstance(part, nn.ModuleList)}
    if path is None:
        config = text_config(body)
        depth = getattr(config, "num_hidden_layers", None)
        names = [name for name, module in lists.items() if len(module) == depth]
        names = [name for name in names if not any(name.startswith(f"{n}.") for n in names)]
        # A vision tower may be as deep as the text model.
        names = [name for name in names if _config_at(body, name) is type(config)] or names
    else:
        names = [name for name in lists if name == path]
    if len(names) != 1:
        outermost = [name for name in lists if not any(map(str.isdecimal, name.split(".")))]
        raise AffexpError(
            "Cannot tell which modules are this model's blocks. Set model.blocks to the path of "
            f"their list. The model has these lists: {', '.join(outermost) or 'none'}."
        )
    return list(lists[names[0]])


def find_sites(model: LanguageModel, site: str) -> list[nn.Module]:
    """For each layer, the module whose output is read."""
    blocks = find_blocks(model.body, model.settings.blocks)
    if site == "block":
        return blocks
    attention = _sublayers(blocks, model.settings.attention_module, _ATTENTION_NORMS, _ATTENTION)
    mlp = _sublayers(blocks, model.settings.mlp_module, _MLP_NORMS, _MLP)
    _require_residual_sum(model, blocks, attention, mlp)
    return attention if site == "attention" else mlp


@contextmanager
def watching(
    modules: Sequence[nn.Module], on_output: Callable[[int, Tensor], Tensor | None]
) -> Iterator[None]:
    """Pass each module's index and hidden states to `on_output`, which may replace them."""

    def hook(index: int, _module: nn.Module, _inputs: Any, output: Any) -> Any:
        bare = isinstance(output, Tensor)
        changed = on_output(index, output if bare else output[0])
        return changed if bare or changed is None else (changed, *output[1:])

    with ExitStack() as hooks:
        for index, module in enumerate(modules):
            hooks.enter_context(module.register_forward_hook(partial(hook, index)))
        yield


class _Stopped(Exception):
    """Ends a forward pass from inside a hook."""


@contextmanager
def stopping_after(modules: Sequence[nn.Module]) -> Iterator[None]:
    """Leave the block as soon as one of the modules, with its earlier hooks, has run."""

    def stop(*_: object) -> None:
        raise _Stopped

    with watching(modules, stop), suppress(_Stopped):
        yield


def _config_at(body: Any, path: str) -> type:
    """The class of the innermost config on the way to a module."""
    parts = path.split(".")
    owners = (body.get_submodule(".".join(parts[:n])) for n in reversed(range(len(parts))))
    return next(type(owner.config) for owner in owners if hasattr(owner, "config"))


def _sublayers(
    blocks: list[nn.Module], chosen: str | None, norms: Sequence[str], usual: Sequence[str]
) -> list[nn.Module]:
    """A module of each block: the chosen one where a block has it, and else the usual one."""
    inside = [dict(block.named_modules()) for block in blocks]
    if chosen and not any(chosen in modules for modules in inside):
        raise _no_sublayers(blocks[0], f"No block has a module {chosen!r}")
    found = []
    for layer, modules in enumerate(inside):
        names = [*norms, *usual] if _MLP_NORMS[0] in modules else usual
        name = next((name for name in (chosen, *names) if name and name in modules), None)
        if name is None:
            cause = f"Block {layer} is not one attention or recurrent layer and one MLP"
            raise _no_sublayers(blocks[layer], cause)
        found.append(modules[name])
    return found


@torch.inference_mode()
def _require_residual_sum(
    model: LanguageModel, blocks: list[nn.Module], attention: list[nn.Module], mlp: list[nn.Module]
) -> None:
    """Raise unless the attention and MLP outputs sum to what each block adds."""
    seen: dict[int, Tensor] = {}

    def keep(index: int, hidden: Tensor) -> None:
        # A copy, since a block may go on to add to this output in place.
        seen[index] = hidden.to("cpu", torch.float32, copy=True).flatten()

    ids = model.tokenizer("A short sentence.", return_tensors="pt").input_ids.to(model.device)
    with watching([*blocks, *attention, *mlp], keep):
        model.body(input_ids=ids)
    depth = len(blocks)
    rounding = max(1e-4, 4 * torch.finfo(model.network.dtype).eps)
    for layer in range(1, depth):
        before, after = seen[layer - 1], seen[layer]
        # A module that is never called adds nothing.
        parts = [seen.get(n * depth + layer, torch.zeros_like(after)) for n in (1, 2)]
        if any(part.shape != after.shape for part in parts) or (
            after - before - parts[0] - parts[1]
        ).norm() > rounding * (before.norm() + after.norm()):
            cause = f"Block {layer} does not just add its attention's and its MLP's outputs"
            raise _no_sublayers(blocks[layer], cause)


def _no_sublayers(block: nn.Module, cause: str) -> AffexpError:
    return AffexpError(
        f"{cause}, so the change in the residual stream cannot be split between the two. Use "
        "protocol.site=block, or set model.attention_module and model.mlp_module. "
        f"The block has: {', '.join(name for name, _ in block.named_children())}."
    )
