"""Read packed prompts on a CPU as one row, with no padding, KV cache or mask across prompts.

The model runs its own code, but for the attention function, which transformers lets one register.
Ours takes each run of equally long prompts as a small batch, after the prefix's keys and values.
"""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import groupby
from typing import Any

import torch
from torch import Tensor, nn
from transformers import AttentionInterface

from affexp.lm.forward import ForwardOutput, Task, logits_at, summing
from affexp.lm.loading import LanguageModel
from affexp.lm.packed import Layout, Prefix, packed_length
from affexp.lm.prompts import Prompt

# Pooling costs the square of a row's length, and longer rows multiply no faster.
MAX_TOKENS = 2048
# A long prompt attends in blocks of this many tokens, and each skips the keys that follow it.
_BLOCK = 64
_NAME = "affexp_flat"


@dataclass(frozen=True)
class _Run:
    """The `tokens` of equally long prompts, and what each token of one sees, the prefix first."""

    tokens: slice
    mask: Tensor

    def of(self, states: Tensor) -> Tensor:
        """This run's part of 1 x heads x tokens x width, with a row for each prompt."""
        return states[0, :, self.tokens].unflatten(1, (-1, len(self.mask))).transpose(0, 1)


def can_flatten(task: Task) -> bool:
    """Whether `read_flat` is worth a trial: it stands in for plain SDPA, and generates nothing.

    An accelerator reads a dense mask in one call, which it prefers to many small ones.
    """
    model = task.model
    return model.on_cpu and model.config._attn_implementation == "sdpa" and not task.new_tokens


def read_flat(task: Task, prefix: Prefix, rows: Sequence[Sequence[Prompt]]) -> ForwardOutput:
    """What `read_packed` gives, with the rows joined. Prompts sorted by length are read fastest."""
    prompts = [prompt for row in rows for prompt in row]
    layout = Layout(task, prefix.length, [prompts])
    ids = torch.from_numpy(layout.ids)
    with _attending_in_runs(task.model), summing(task, ids, layout.weights) as sums:
        logits = logits_at(
            task.model,
            torch.tensor(0),
            torch.from_numpy(layout.asked),
            input_ids=ids,
            position_ids=torch.from_numpy(layout.positions),
            use_cache=False,
            affexp_batch=(prefix, list(_runs(task, prefix, prompts, layout))),
        )
    pooled = torch.stack(sums)[:, 0] + prefix.sums
    if task.stops_early:
        return ForwardOutput(pooled, torch.empty(len(prompts), 0), [])
    return ForwardOutput(pooled, task.labels.score(logits), [])


def _runs(task: Task, prefix: Prefix, prompts: Sequence[Prompt], layout: Layout) -> Iterator[_Run]:
    start, own = 0, torch.from_numpy(layout.visible[0, :, prefix.length :])
    for length, run in groupby(packed_length(task, one, prefix.length) for one in prompts):
        first, stop = slice(start, start + length), start + length * len(list(run))
        mask = torch.where(own[first, first], 0.0, -torch.inf).float()
        yield _Run(slice(start, stop), nn.functional.pad(mask, (prefix.length, 0)))
        start = stop


@contextmanager
def _attending_in_runs(model: LanguageModel) -> Iterator[None]:
    """Switch the text blocks' attention alone. `set_attn_implementation` would switch all parts."""
    config = model.config
    before, config._attn_implementation = config._attn_implementation, _NAME
    try:
        yield
    finally:
        config._attn_implementation = before


def _attend(
    module: Any,
    query: Tensor,
    key: Tensor,
    value: Tensor,
    attention_mask: Tensor | None,
    *,
    affexp_batch: tuple[Prefix, Sequence[_Run]],
    scaling: float | None = None,
    position_ids: Tensor | None = None,
    **others: Any,
) -> tuple[Tensor, None]:
    """Attention with transformers' signature. It is in float32, which every CPU does well."""
    # A short trial might not show what these change.
    if attention_mask is not None or any(map(torch.is_tensor, others.values())):
        raise ValueError("This model's attention takes more than queries, keys and values.")
    prefix, runs = affexp_batch
    output = query.new_empty(1, query.shape[2], query.shape[1], value.shape[3])
    query, own = query.float(), (key.float(), value.float())
    shared = [states.float() for states in prefix.states[module.layer_idx]] if prefix.length else []
    for run in runs:
        queries, into = run.of(query), run.of(output.transpose(1, 2))
        states = [run.of(one) for one in own]
        if shared:
            states = [
                torch.cat([first.expand(len(rest), -1, -1, -1), rest], dim=2)
                for first, rest in zip(shared, states, strict=True)
            ]
        for start in range(0, len(run.mask), _BLOCK):
            block, seen = slice(start, start + _BLOCK), slice(prefix.length + start + _BLOCK)
            into[:, :, block] = nn.functional.scaled_dot_product_attention(
                queries[:, :, block],
                states[0][:, :, seen],
                states[1][:, :, seen],
                run.mask[block, seen],
                scale=scaling,
                enable_gqa=True,
            )
    return output, None


AttentionInterface.register(_NAME, _attend)
