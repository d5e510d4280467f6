"""Locate the blocks of any architecture, and the sub-layers that write to the residual stream."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from functools import partial
from typing import Any

import torch
from torch import Tensor, nn

from affexp.errors import AffexpError
from affexp.lm.loading import LanguageModel

_ATTENTION = ("self_attn", "attn", "attention", "self_attention", "layer.0.SelfAttention")
_MLP = ("mlp", "feed_forward", "ffn", "block_sparse_moe", "fc2", "layer.1.DenseReluDense")
# Where a block has both of these, each sub-layer's output is normalised before it is added.
_POST_NORMS = ("post_attention_layernorm", "post_feedforward_layernorm")


def find_blocks(body: Any, path: str | None) -> list[nn.Module]:
    """The list of modules at `path`, or else the one that is as long as the model is deep."""
    lists = {name: part for name, part in body.named_modules() if isinstance(part, nn.ModuleList)}
    if path is None:
        depth = getattr(body.config.get_text_config(), "num_hidden_layers", None)
        names = [name for name, module in lists.items() if len(module) == depth]
        names = [name for name in names if not any(name.startswith(f"{n}.") for n in names)]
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
    pairs = [_sublayers(block, model) for block in blocks]
    attention, mlp = map(list, zip(*pairs, strict=True))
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


def _sublayers(block: nn.Module, model: LanguageModel) -> tuple[nn.Module, nn.Module]:
    modules = dict(block.named_modules())
    post_norms = all(name in modules for name in _POST_NORMS)

    def pick(chosen: str | None, post_norm: str, usual: Sequence[str]) -> nn.Module:
        for name in [chosen] if chosen else [post_norm] if post_norms else usual:
            if name in modules:
                return modules[name]
        raise _no_sublayers(block)

    return (
        pick(model.settings.attention_module, _POST_NORMS[0], _ATTENTION),
        pick(model.settings.mlp_module, _POST_NORMS[1], _MLP),
    )


@torch.inference_mode()
def _require_residual_sum(
    model: LanguageModel, blocks: list[nn.Module], attention: list[nn.Module], mlp: list[nn.Module]
) -> None:
    """Raise unless the attention and MLP outputs sum to what each block adds."""
    seen: dict[int, Tensor] = {}

    def keep(index: int, hidden: Tensor) -> None:
        seen[index] = hidden.float().cpu().flatten()

    ids = model.tokenizer("A short sentence.", return_tensors="pt").input_ids.to(model.device)
    with watching([*blocks, *attention, *mlp], keep):
        model.body(input_ids=ids)
    depth = len(blocks)
    rounding = max(1e-4, 4 * torch.finfo(model.network.dtype).eps)
    for layer in range(1, depth):
        before, after = seen[layer - 1], seen[layer]
        parts = seen[depth + layer], seen[2 * depth + layer]
        if any(part.shape != after.shape for part in parts) or (
            after - before - parts[0] - parts[1]
        ).norm() > rounding * (before.norm() + after.norm()):
            raise _no_sublayers(blocks[layer])


def _no_sublayers(block: nn.Module) -> AffexpError:
    return AffexpError(
        "Found no attention and MLP outputs that sum to the change in this model's residual "
        "stream. Use protocol.site=block, or set model.attention_module and model.mlp_module. "
        f"A block has: {', '.join(name for name, _ in block.named_children())}."
    )
