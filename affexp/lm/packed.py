"""Read many prompts in one pass: their shared prefix once, the rest packed into rows.

A mask lets each token see the prefix and its own item only. The label tree's nodes follow each
prompt as extra tokens that see the prompt and their ancestors, so the same pass scores all labels.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor
from transformers import DynamicCache

from affexp.lm.forward import ForwardOutput, Task, logits_at, summing
from affexp.lm.loading import LanguageModel
from affexp.lm.prompts import Prompt

# Attention costs more per token in a longer row, and padding more in a shorter one.
ROW_TOKENS = 96


@dataclass(frozen=True)
class Prefix:
    """Each layer's keys and values, and the sum over the prefix that whole-prompt pooling needs."""

    length: int
    states: list[tuple[Tensor, Tensor]]
    sums: Tensor


ReadRows = Callable[[Task, Prefix, Sequence[Sequence[Prompt]]], ForwardOutput]


def packing_obstacle(model: LanguageModel) -> str | None:
    """Why a custom mask cannot keep this model's prompts apart, if its config and class say so."""
    kinds = set(getattr(model.config, "layer_types", None) or ())
    if model.kind != "causal":
        return "it reads a prompt in both directions"
    if others := sorted(kinds - {"full_attention", "sliding_attention"}):
        return f"it has layers of the type {', '.join(others)}"
    if not model.network.is_backend_compatible():
        return "its layers take no custom attention mask"
    return None


def packing_limit(model: LanguageModel) -> int:
    """The longest sequence that a custom mask reads as the model's own mask would.

    Beyond it a sliding window starts to hide tokens, or rotary frequencies start to change.
    """
    if packing_obstacle(model):
        return 0
    window = getattr(model.config, "sliding_window", None)
    return min(model.steady_length, window or model.steady_length)


def pack(lengths: Sequence[int]) -> list[list[int]]:
    """Rows of item indices, the longest row first. Each row takes the longest items that fit."""
    waiting: dict[int, list[int]] = {}
    for index, length in enumerate(lengths):
        waiting.setdefault(length, []).append(index)
    rows = []
    while waiting:
        row: list[int] = []
        room = max(ROW_TOKENS, *waiting)
        while fitting := [length for length in waiting if length <= room]:
            # Prefer an item that leaves a gap which one more can close exactly.
            length = max(fitting, key=lambda n: (n == room or room - n in waiting, n))
            row.append(waiting[length].pop())
            if not waiting[length]:
                del waiting[length]
            room -= length
        rows.append(row)
    return sorted(rows, key=lambda row: -sum(lengths[index] for index in row))


def packed_length(task: Task, prompt: Prompt, prefix_length: int) -> int:
    """The tokens that a prompt takes in a row: its own after the prefix, and the label tree's."""
    return len(prompt.ids) - prefix_length + len(task.labels.nodes[1:])


def read_prefix(task: Task, ids: Sequence[int]) -> Prefix:
    """Run the model over the tokens that all prompts of a batch start with."""
    if not ids:
        return Prefix(0, [], torch.zeros(1, 1, 1))
    tokens = torch.tensor([ids], device=task.model.device)
    cache = DynamicCache()
    weights = torch.full((1, 1, len(ids)), float(task.pooling == "prompt"))
    with summing(task, tokens, weights) as sums:
        task.model.network.base_model(
            input_ids=tokens, use_cache=True, **{task.model.cache_name: cache}
        )
    states = [(layer.keys, layer.values) for layer in cache.layers]  # type: ignore[union-attr]
    return Prefix(len(ids), states, torch.stack(sums)[:, 0])  # type: ignore[arg-type]


def read_packed(task: Task, prefix: Prefix, rows: Sequence[Sequence[Prompt]]) -> ForwardOutput:
    """Read rows of packed prompts after their shared prefix. The items come back row by row."""
    layout = Layout(task, prefix.length, rows)
    cache = DynamicCache()
    for layer, (keys, values) in enumerate(prefix.states):
        # A new cache for each batch, because the model appends to the one it is given.
        cache.update(
            keys.expand(len(rows), -1, -1, -1), values.expand(len(rows), -1, -1, -1), layer
        )
    ids = torch.from_numpy(layout.ids).to(task.model.device)
    with summing(task, ids, layout.weights) as sums:
        logits = _step(
            task.model, cache, ids, layout.positions, layout.visible, layout.row, layout.asked
        )
    pooled = torch.stack(sums)[:, layout.row, layout.slot] + prefix.sums
    if task.stops_early:
        return ForwardOutput(pooled, torch.empty(len(layout.row), 0), [])
    nodes = len(task.labels.nodes)
    return ForwardOutput(
        pooled,
        task.labels.score(logits[:, :nodes]).cpu(),
        _generate(task, cache, layout, logits[:, -1]) if task.new_tokens else [],
    )


class Layout:
    """Where every token of a batch goes, and what it may see.

    For each item: its `row`, its `slot` in that row, the column where its prompt `ends`, and the
    columns whose logits are `asked` for: the tree's nodes, then the prompt's end if generating.
    """

    def __init__(self, task: Task, shared: int, rows: Sequence[Sequence[Prompt]]) -> None:
        width = max(sum(packed_length(task, prompt, shared) for prompt in row) for row in rows)
        self.ids = np.zeros((len(rows), width), np.int64)
        self.positions = np.zeros((len(rows), width), np.int64)
        self.weights = torch.zeros(len(rows), max(map(len, rows)), width)
        self.visible = np.ones((len(rows), width, shared + width), bool)
        own = self.visible[:, :, shared:]
        own[:] = np.eye(width, dtype=bool)  # padding sees itself, so that it stays finite

        nodes = task.labels.nodes[1:]
        depths = np.array([len(node) for node in nodes], np.int64)
        ancestors = [[node[: len(other)] == other for other in nodes] for node in nodes]
        places, asked = [], []
        for row, prompts in enumerate(rows):
            start = 0
            for slot, prompt in enumerate(prompts):
                stop = start + len(prompt.ids) - shared
                body, tree = slice(start, stop), slice(stop, stop + len(nodes))
                root = stop - 1 - task.labels.overlap
                self.ids[row, body] = prompt.ids[shared:]
                self.ids[row, tree] = [node[-1] for node in nodes]
                self.positions[row, body] = np.arange(shared, len(prompt.ids))
                self.positions[row, tree] = self.positions[row, root] + depths
                own[row, body, body] = np.tri(stop - start, dtype=bool)
                own[row, tree, start : root + 1] = True
                own[row, tree, tree] = ancestors
                pooled = prompt.pooled(task.pooling)
                first = start + max(0, pooled.start - shared)
                self.weights[row, slot, first : start + pooled.stop - shared] = 1
                places.append((row, slot, stop - 1))
                asked.append([root, *range(tree.start, tree.stop), stop - 1])
                start = tree.stop
        self.row, self.slot, self.ends = np.array(places).T
        self.asked = np.array(asked)[:, : None if task.new_tokens else -1]


def _step(
    model: LanguageModel,
    cache: DynamicCache,
    ids: Tensor,
    positions: np.ndarray,
    visible: np.ndarray,
    row: np.ndarray,
    columns: np.ndarray,
) -> Tensor:
    dtype = model.network.dtype
    hidden = ~torch.from_numpy(visible).to(model.device)[:, None]
    mask = torch.zeros_like(hidden, dtype=dtype).masked_fill_(hidden, torch.finfo(dtype).min)
    return logits_at(
        model,
        torch.from_numpy(row[:, None]),
        torch.from_numpy(columns),
        input_ids=ids,
        position_ids=torch.from_numpy(positions).to(model.device),
        attention_mask=mask,
        use_cache=True,
        **{model.cache_name: cache},
    )


def _generate(task: Task, cache: DynamicCache, layout: Layout, logits: Tensor) -> list[list[int]]:
    """Each item's greedy continuation, whose tokens see their own prompt alone."""
    row, slot = layout.row, layout.slot
    shape = layout.weights.shape[:2]
    visible = np.zeros((*shape, layout.visible.shape[2]), bool)
    visible[row, slot] = layout.visible[row, layout.ends]
    positions = np.zeros(shape, np.int64)
    positions[row, slot] = layout.positions[row, layout.ends]
    itself = np.broadcast_to(np.eye(shape[1], dtype=bool), (*shape, shape[1]))

    def step(tokens: list[int]) -> Tensor:
        nonlocal visible, positions
        ids = np.zeros(shape, np.int64)
        ids[row, slot] = tokens
        visible, positions = np.concatenate([visible, itself], axis=2), positions + 1
        new = torch.from_numpy(ids).to(task.model.device)
        return _step(task.model, cache, new, positions, visible, row, slot[:, None])[:, 0]

    return task.generate(logits, step)
