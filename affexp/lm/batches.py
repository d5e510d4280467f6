"""Deal prompts into batches, each read in the fastest way that is exact for the model."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import cached_property, lru_cache, partial

from affexp.console import say
from affexp.errors import AffexpError
from affexp.lm.continued import read_continued, read_prefixes
from affexp.lm.forward import ForwardOutput, Task
from affexp.lm.hardware import choose_batch_tokens, is_out_of_memory
from affexp.lm.label_tree import Tokens
from affexp.lm.packed import (
    pack,
    packed_length,
    packing_limit,
    packing_obstacle,
    read_packed,
    read_prefix,
)
from affexp.lm.plain import plain_passes, read_plain
from affexp.lm.prompts import Prompt, shared_start
from affexp.lm.trials import Trials

# The prefixes whose states are held at once.
_PREFIXES = 16

Prompts = dict[int, Prompt]
Rows = Sequence[Sequence[int]]
Batches = Iterator[tuple[list[int], ForwardOutput]]


class Batcher:
    """Reads a task's prompts packed, else by going on from the model's state, else plainly.

    `answer_tokens` is the most that follow a prompt. `packing_limit` is 0 if none is packed.
    """

    def __init__(self, task: Task, answer_tokens: int) -> None:
        self._trials = Trials(task)
        self.width = self._trials.width()
        task = replace(task, stops_early=not task.labels.spellings and self._trials.runs_in_order())
        self._task, self._answer_tokens = task, answer_tokens
        limit = packing_limit(task.model)
        self.packing_limit = limit if limit and self._trials.packs() else 0
        self._batch_tokens = choose_batch_tokens(task.model.settings)
        self._prefix = lru_cache(maxsize=_PREFIXES)(partial(read_prefix, task))
        self._prefixes = lru_cache(maxsize=1)(partial(read_prefixes, task))
        self._has_explained = task.model.kind != "causal"

    def read(self, prompts: Sequence[Prompt], orders: Sequence[int]) -> Batches:
        """Each batch's indices and output. Prompts of one label order start alike."""
        packed: dict[int, Prompts] = defaultdict(dict)
        continued: dict[int, Prompts] = defaultdict(dict)
        plain: Prompts = {}
        for item, (prompt, order) in enumerate(zip(prompts, orders, strict=True)):
            length = len(prompt.ids) + self._answer_tokens
            if length <= self.packing_limit:
                packed[order][item] = prompt
            elif length <= self._task.model.steady_length and self.continues:
                continued[order][item] = prompt
            else:
                plain[item] = prompt
        if (continued or plain) and not self._has_explained:
            self._has_explained = True
            say(self._explanation(plain_passes(self._task) if plain else 1))
        for group in packed.values():
            yield from self._packed(group)
        groups = [continued[order] for order in sorted(continued)]
        for start in range(0, len(groups), _PREFIXES):
            yield from self._continued(groups[start : start + _PREFIXES])
        lengths = {item: len(prompt.ids) for item, prompt in plain.items()}
        yield from self._within_memory(
            [[item] for item in sorted(plain, key=lambda item: -lengths[item])],
            lengths,
            lambda rows: read_plain(self._task, [plain[row[0]] for row in rows]),
        )

    @cached_property
    def shares_prefixes(self) -> bool:
        """Whether prompts that are not packed go on from the state after their prefix."""
        return self._trials.resumes()

    @cached_property
    def continues(self) -> bool:
        """Whether going on from the model's state is exact, and saves anything."""
        task = self._task
        if task.model.kind != "causal" or not task.labels.spellings:
            return False
        return self._trials.steps() and (plain_passes(task) > 1 or self.shares_prefixes)

    def _explanation(self, passes: int) -> str:
        model = self._task.model
        if self.packing_limit:
            sliding = self.packing_limit < model.steady_length
            cause = "window slides" if sliding else "rotary frequencies change"
            start = f"Prompts are not packed past {self.packing_limit} tokens, where the {cause}"
        else:
            cause = packing_obstacle(model) or "a packed trial differs from a plain pass"
            start = f"Prompts are not packed for this model, since {cause}"
        if passes == 1:
            return f"{start}. Each is read in one pass."
        return f"{start}. Each takes {passes} passes, as the model's state cannot be reused."

    def _packed(self, prompts: Prompts) -> Batches:
        ids, items = _start_of(prompts), list(prompts)
        lengths = {item: packed_length(self._task, one, len(ids)) for item, one in prompts.items()}
        return self._within_memory(
            [[items[index] for index in row] for row in pack(list(lengths.values()))],
            lengths,
            lambda rows: read_packed(
                self._task, self._prefix(ids), [[prompts[item] for item in row] for row in rows]
            ),
        )

    def _continued(self, groups: Sequence[Prompts]) -> Batches:
        starts = [_start_of(group) for group in groups]
        known = min(map(len, starts)) if self.shares_prefixes else 0
        prefixes = tuple(dict.fromkeys(ids[:known] for ids in starts))
        prompts = {item: prompt for group in groups for item, prompt in group.items()}
        # Each row holds a copy of its prefix's state, so that counts towards a batch's size.
        lengths = {item: len(prompt.ids) - known + known // 4 for item, prompt in prompts.items()}
        by_length: dict[int, list[list[int]]] = defaultdict(list)
        for item in prompts:
            by_length[lengths[item]].append([item])
        for length in sorted(by_length, reverse=True):
            yield from self._within_memory(
                by_length[length],
                lengths,
                lambda rows: read_continued(
                    self._task, self._prefixes(prefixes), [prompts[row[0]] for row in rows]
                ),
            )

    def _within_memory(
        self, rows: Rows, lengths: dict[int, int], read: Callable[[Rows], ForwardOutput]
    ) -> Batches:
        """Read rows, longest first, in batches that halve when memory runs out."""
        while rows:
            width = sum(lengths[item] for item in rows[0])
            batches_left = -(-len(rows) // max(1, self._batch_tokens // width))
            batch = rows[: -(-len(rows) // batches_left)]
            try:
                output = read(batch)
            except RuntimeError as error:
                if not is_out_of_memory(error):
                    raise
                if len(batch) == 1:
                    raise AffexpError(
                        "The device runs out of memory on a single row of text. Lower "
                        "protocol.max_text_tokens, or set model.quantization=8bit or 4bit."
                    ) from None
                self._batch_tokens = len(batch) // 2 * width
                say(f"Out of memory: going on with batches of {self._batch_tokens} tokens.")
            else:
                yield [item for row in batch for item in row], output
                rows = rows[len(batch) :]


def _start_of(prompts: Prompts) -> Tokens:
    """The tokens before the text that all these prompts share."""
    return shared_start([prompt.ids[: prompt.text.start] for prompt in prompts.values()])
