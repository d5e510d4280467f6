"""Read prompts that cannot be packed in one pass each, by going on from the model's own state.

A batch holds prompts of one length, so no padding enters a KV cache or a recurrent state. It starts
from the state after each prompt's prefix, and every branch of the label tree from a copy of the
state after the prompt.
"""

import copy
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor

from affexp.lm.forward import ForwardOutput, Task, head_at, summing
from affexp.lm.label_tree import Tokens
from affexp.lm.loading import LanguageModel
from affexp.lm.prompts import Prompt


@dataclass(frozen=True)
class Prefixes:
    """Equally long starts of prompts, with the state after them and their sums: a row for each."""

    ids: tuple[Tokens, ...]
    state: Any
    sums: Tensor


def read_prefixes(task: Task, ids: tuple[Tokens, ...]) -> Prefixes | None:
    """Run the model over the tokens that many prompts start with, if there are any."""
    if not ids[0]:
        return None
    tokens = torch.tensor(ids, device=task.model.device)
    weights = torch.full((len(ids), 1, len(ids[0])), float(task.pooling == "prompt"))
    reading = _Reading(task.model, None)
    return Prefixes(ids, sums=reading.pool(task, tokens, weights), state=reading.state)


def read_continued(
    task: Task, prefixes: Prefixes | None, prompts: Sequence[Prompt]
) -> ForwardOutput:
    """Read equally long prompts. Each starts with one of the prefixes, if these are given."""
    model, labels = task.model, task.labels
    ids = torch.tensor([prompt.ids for prompt in prompts], device=model.device)
    weights = task.pooling_weights(prompts)
    reading, known, sums = _Reading(model, None), 0, torch.zeros(1)
    if prefixes:
        known = len(prefixes.ids[0])
        rows = torch.tensor([prefixes.ids.index(tuple(one.ids[:known])) for one in prompts])
        reading = _Reading(model, copy.deepcopy(prefixes.state))
        reading.state.reorder_cache(rows)
        sums = prefixes.sums[:, rows]
    stem = ids.shape[1] - labels.overlap
    sums = sums + reading.pool(task, ids[:, known:stem], weights[..., known:stem])
    at_branch = {branch: reading.along(branch) for branch in labels.branches}
    scores = labels.score_branches(at_branch) if at_branch else torch.empty(len(prompts), 0)
    for column in range(stem, ids.shape[1]):
        sums = sums + reading.pool(task, ids[:, [column]], weights[..., [column]])
    continuations = task.generate(reading.logits, reading.step) if task.new_tokens else []
    return ForwardOutput(sums, scores.cpu(), continuations)


class _Reading:
    """A batch in the middle of being read: the model's state, and the last position's logits."""

    logits: Tensor

    def __init__(self, model: LanguageModel, state: Any) -> None:
        self._model, self.state = model, state

    def pool(self, task: Task, ids: Tensor, weights: Tensor) -> Tensor:
        """Read on, and return the weighted sums: (layers + 1) x items x width."""
        with summing(task, ids, weights) as sums:
            self._feed(ids)
        return torch.stack(sums)[:, :, 0]

    def step(self, tokens: list[int]) -> Tensor:
        """Read one more token for each item, as in generation, and return the logits."""
        self._feed(torch.tensor(tokens, device=self._model.device)[:, None])
        return self.logits

    def along(self, branch: Tokens) -> Tensor:
        """The logits here and after each token of the branch. This reading stays where it is."""
        fork = _Reading(self._model, copy.deepcopy(self.state) if branch else None)
        later = [fork.step([token] * len(self.logits)) for token in branch]
        return torch.stack([self.logits, *later], dim=1)

    def _feed(self, ids: Tensor) -> None:
        model, name = self._model, self._model.cache_name
        model.forget_positions()
        with head_at(model, torch.arange(len(ids)), torch.tensor(-1)):
            output = model.network(input_ids=ids, use_cache=True, **{name: self.state})
        self.state, self.logits = output[name], output.logits[0]
