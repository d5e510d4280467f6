"""Find out by trial which of the fast ways of reading give what a plain pass gives.

A model may ignore a mask or positions, or drop its state, without any error.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cached_property

import torch
from torch import Tensor, nn

from affexp.errors import AffexpError
from affexp.lm.continued import read_continued, read_prefixes
from affexp.lm.forward import Task
from affexp.lm.hardware import explaining_memory
from affexp.lm.hub import first_line
from affexp.lm.label_tree import NO_LABELS, LabelTree
from affexp.lm.loading import LanguageModel
from affexp.lm.packed import ReadRows, read_prefix
from affexp.lm.plain import read_plain
from affexp.lm.prompts import Prompt
from affexp.lm.question import NO_QUESTION
from affexp.lm.sites import watching

_FAILURES = (RuntimeError, ValueError, TypeError, AttributeError, LookupError, AssertionError)
# A lack of memory says nothing about the architecture.
_NO_ROOM = (
    "The device runs out of memory on a trial of a few tokens, so the weights leave no room to "
    "read. End other programs that use it, or set model.quantization=8bit or 4bit."
)


class Trials:
    """Trials of a model on a few tokens, read at the `sites`."""

    def __init__(self, model: LanguageModel, sites: Sequence[nn.Module]) -> None:
        self._task = Task(model, sites, "text", NO_QUESTION, NO_LABELS, new_tokens=0)
        text = "Here is a very short trial, and then we go on to another one."
        self._ids = model.tokenizer(text, add_special_tokens=False).input_ids[:12]
        self._is_exact = model.is_exact

    @cached_property
    @torch.inference_mode()
    def _calls(self) -> list[tuple[int, torch.Size]]:
        """The sites in the order that a plain pass reaches them, with their outputs' shapes."""
        model, calls = self._task.model, []
        try:
            with (
                explaining_memory(_NO_ROOM),
                watching(self._task.sites, lambda site, out: calls.append((site, out.shape))),
            ):
                model.body(input_ids=torch.tensor([self._ids], device=model.device))
        except _FAILURES as error:
            raise AffexpError(
                "The model fails on a short text. It may need images or sound beside it, or "
                f"another tokenizer. The cause: {first_line(error)}"
            ) from error
        return calls

    def runs_in_order(self) -> bool:
        """Whether a pass reaches each site once and in turn. Some models loop over their blocks."""
        return [site for site, _ in self._calls] == list(range(len(self._task.sites)))

    def width(self) -> int:
        """The length of the vectors. Raises AffexpError unless each token has one in each layer."""
        shapes = dict(self._calls)
        for layer in range(len(self._task.sites)):
            shape = tuple(shapes.get(layer, ()))
            if not shape or shapes[layer].numel() != len(self._ids) * shapes[0][-1]:
                raise AffexpError(
                    f"Layer {layer} gives {f'the shape {shape}' if shape else 'no output'} for "
                    f"{len(self._ids)} tokens, and not one equally long vector for each. Check "
                    "model.blocks, or pool the activations yourself and use dataset=features."
                )
        return shapes[0][-1]

    @torch.inference_mode()
    def packs(self, read: ReadRows) -> bool:
        """Whether `read` gets a prompt right after a prefix, whatever else is in its row."""
        task, ids = self._task, self._ids[:8]
        first, second = (Prompt(ids[:stop], range(2, stop), False) for stop in (-1, len(ids)))
        other = Prompt(first.ids[:2] + first.ids[:1:-1], first.text, False)

        def trial() -> bool:
            prefix = read_prefix(task, ids[:2])
            alone = read_plain(task, [second]).sums[:, 0]
            limit = (1e-3 if self._is_exact else 0.1) * alone.norm(dim=-1)
            return all(
                _within(limit, read(task, prefix, [[one, second]]).sums[:, 1] - alone)
                for one in (first, other)
            )

        return _passes(trial)

    def steps(self) -> bool:
        """Whether the model goes on rightly a token at a time, from copies of its state."""
        a, b = self._ids[:2]
        # Two branches are read from copies, and then the prompts' last tokens from the original.
        labels = LabelTree(((a, a), (a, b), (b, a), (b, b)), overlap=2)
        task = replace(self._task, labels=labels)
        return self._equals_plain(lambda prompts: read_continued(task, None, prompts).sums)

    def resumes(self) -> bool:
        """Whether the model goes on rightly with several tokens, from chosen rows of its state."""

        def read(prompts: Sequence[Prompt]) -> Tensor:
            starts = tuple(tuple(prompt.ids[:-2]) for prompt in reversed(prompts))
            return read_continued(self._task, read_prefixes(self._task, starts), prompts).sums

        return self._equals_plain(read)

    @torch.inference_mode()
    def _equals_plain(self, read: Callable[[Sequence[Prompt]], Tensor]) -> bool:
        """Whether `read` pools the last two tokens of two prompts that differ only at the start."""
        ids, half = self._ids, len(self._ids) // 2
        last = range(len(ids) - 2, len(ids))
        prompts = [Prompt(one, last, False) for one in (ids, ids[::-1][:half] + ids[half:])]

        def trial() -> bool:
            plain = read_plain(self._task, prompts).sums
            size = plain.norm(dim=-1)
            limit = 1e-3 * size
            if not self._is_exact:
                # A lost state can hide in the rounding of a whole vector, but not in that of the
                # part which the start of the prompt decides.
                context = (plain[:, :1] - plain[:, 1:]).norm(dim=-1)
                limit = (0.3 * context).clamp(0.02 * size, 0.1 * size)
            return _within(limit, read(prompts) - plain)

        return _passes(trial)


def _within(limit: Tensor, errors: Tensor) -> bool:
    return bool((errors.norm(dim=-1) <= limit).all())


def _passes(trial: Callable[[], bool]) -> bool:
    try:
        with explaining_memory(_NO_ROOM):
            return trial()
    except _FAILURES:
        return False
