"""What the ways of reading share: one hooked forward pass, and its result."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor, nn

from affexp.data.corpus import NO_ANSWER
from affexp.lm.label_tree import LabelTree
from affexp.lm.loading import LanguageModel
from affexp.lm.prompts import Prompt
from affexp.lm.question import Question
from affexp.lm.sites import stopping_after, watching


@dataclass(frozen=True)
class Task:
    """What to record from each prompt. With `new_tokens=0`, nothing is generated.

    With `stops_early`, a forward pass ends at the last of the `sites`, and gives no logits.
    """

    model: LanguageModel
    sites: Sequence[nn.Module]
    pooling: str
    question: Question
    labels: LabelTree
    new_tokens: int
    stops_early: bool = False

    def decode(self, tokens: Sequence[int]) -> str:
        return self.model.tokenizer.decode(tokens, skip_special_tokens=True)

    def is_answer(self, tokens: Sequence[int]) -> bool:
        """Whether generation can stop. Other text runs on, so that the user sees what it is."""
        said = self.decode(tokens)
        return self.question.is_settled(said) and self.question.match(said) != NO_ANSWER

    def generate(self, logits: Tensor, step: Callable[[list[int]], Tensor]) -> list[list[int]]:
        """Greedy continuations, a token per item at a time, until each is an answer or ends.

        `logits` follow each prompt, and `step` gives those that follow one more token for each.
        """
        generated: list[list[int]] = [[] for _ in logits]
        unsettled = set(range(len(logits)))
        stops = self.model.stop_tokens
        for count in range(1, self.new_tokens + 1):
            tokens = logits.argmax(-1).tolist()
            unsettled = {item for item in unsettled if tokens[item] not in stops}
            for item in unsettled:
                generated[item].append(tokens[item])
            unsettled = {item for item in unsettled if not self.is_answer(generated[item])}
            if not unsettled or count == self.new_tokens:
                break
            logits = step(tokens)
        return generated

    def pooling_weights(self, prompts: Sequence[Prompt]) -> Tensor:
        """The weights that `summing` takes for one prompt in each row."""
        weights = torch.zeros(len(prompts), 1, max(len(prompt.ids) for prompt in prompts))
        for row, prompt in enumerate(prompts):
            weights[row, 0, prompt.pooled(self.pooling)] = 1
        return weights


@dataclass(frozen=True)
class ForwardOutput:
    """What one forward pass gives for its items.

    `sums` is (layers + 1) x items x width: the pooled tokens' sums, input embeddings last.
    `scores` is items x labels, and `continuations` holds the generated tokens.
    """

    sums: Tensor
    scores: Tensor
    continuations: list[list[int]]


@contextmanager
def summing(task: Task, ids: Tensor, weights: Tensor) -> Iterator[list[Tensor]]:
    """Yield a list that the block's forward pass fills with weighted sums over tokens.

    `weights` is rows x slots x tokens. The list gets rows x slots x width in float32 for each
    site, and then for the input embeddings, cut or padded to the same width. If the task
    `stops_early`, the block is left at the last site.
    """
    sums = [torch.empty(0)] * len(task.sites)
    on_device: dict[torch.device, Tensor] = {}

    def pool(hidden: Tensor) -> Tensor:
        if hidden.device not in on_device:
            on_device[hidden.device] = weights.to(hidden.device)
        return on_device[hidden.device] @ hidden.reshape(*ids.shape, -1).float()

    def keep(layer: int, hidden: Tensor) -> None:
        sums[layer] = pool(hidden)

    with watching(task.sites, keep), stopping_after(task.sites[-1:] if task.stops_early else ()):
        yield sums
    embedded = pool(task.model.body.get_input_embeddings()(ids))
    sums.append(nn.functional.pad(embedded, (0, sums[0].shape[-1] - embedded.shape[-1])))
    sums[:] = [layer.cpu() for layer in sums]


def logits_at(model: LanguageModel, rows: Tensor, columns: Tensor, **inputs: Any) -> Tensor:
    """The logits at the given positions, with the output head run on those alone."""
    with head_at(model, rows, columns):
        logits = model.network(**inputs).logits
    return logits.reshape(*torch.broadcast_shapes(rows.shape, columns.shape), -1)


@contextmanager
def head_at(model: LanguageModel, rows: Tensor, columns: Tensor) -> Iterator[None]:
    """Within the block, the output head gets the given positions alone, as a single row.

    The positions are picked at the head's input, so whatever the model does to its logits
    afterwards, such as soft-capping, still happens.
    """

    def pick(_head: nn.Module, arguments: tuple[Tensor, ...]) -> tuple[Tensor]:
        hidden = arguments[0]
        chosen = hidden[rows.to(hidden.device), columns.to(hidden.device)]
        return (chosen.reshape(1, -1, hidden.shape[-1]),)

    with model.network.get_output_embeddings().register_forward_pre_hook(pick):
        yield
