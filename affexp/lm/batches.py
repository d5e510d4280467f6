"""Deal prompts into batches, each read in the fastest way that is exact for the model."""

from collections import defaultdict
from collections.abc import Generator, Iterator, Sequence
from contextlib import closing
from dataclasses import replace
from functools import cached_property, lru_cache, partial
from itertools import groupby

from affexp.console import say
from affexp.lm.budget import NO_ROOM, Batch, Budget, Rows, one_in_each_row
from affexp.lm.continued import read_continued, read_prefixes
from affexp.lm.flat import MAX_TOKENS, can_flatten, read_flat
from affexp.lm.forward import ForwardOutput, Task
from affexp.lm.hardware import explaining_memory, keep_freed_memory
from affexp.lm.label_tree import Tokens
from affexp.lm.packed import (
    Prefix,
    ReadRows,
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
from affexp.lm.workers import across_cores

# The prefixes whose states are held at once.
_PREFIXES = 16

Prompts = dict[int, Prompt]
Outputs = Generator[tuple[list[int], ForwardOutput], None, None]


class Batcher:
    """Reads a task's prompts packed, else by going on from the model's state, else plainly.

    `answer_tokens` is the most that follow a prompt. `packing_limit` is 0 if none is packed, and
    `flattens` says whether packed prompts take a single row.
    """

    def __init__(self, task: Task, answer_tokens: int) -> None:
        keep_freed_memory()
        self._trials = Trials(task.model, task.sites)
        self.width = self._trials.width()
        task = replace(task, stops_early=not task.labels.spellings and self._trials.runs_in_order())
        self._task, self._answer_tokens = task, answer_tokens
        limit = packing_limit(task.model)
        self.flattens = limit > 0 and can_flatten(task) and self._trials.packs(read_flat)
        packs = self.flattens or (limit > 0 and self._trials.packs(read_packed))
        self.packing_limit = limit if packs else 0
        self._budget = Budget(task.model.batch_tokens)
        self._prefix = lru_cache(maxsize=_PREFIXES)(partial(read_prefix, task))
        self._prefixes = lru_cache(maxsize=1)(partial(read_prefixes, task))
        self._has_explained = task.model.kind != "causal"

    def read(self, prompts: Sequence[Prompt], orders: Sequence[int]) -> Outputs:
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
        for groups, deal in ((packed, self._packed), (continued, self._continued)):
            in_order = [groups[order] for order in sorted(groups)]
            for start in range(0, len(in_order), _PREFIXES):
                yield from self._run(deal(in_order[start : start + _PREFIXES]))
        yield from self._run(self._plain(plain))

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

    def _packed(self, groups: Sequence[Prompts]) -> Iterator[Batch]:
        for prompts in groups:
            prefix, items = self._prefix(_start_of(prompts)), list(prompts)
            lengths = {n: packed_length(self._task, prompts[n], prefix.length) for n in items}
            if self.flattens:
                rows = one_in_each_row(lengths)
                read, tokens = read_flat, min(self._budget.tokens, MAX_TOKENS)
            else:
                rows = [[items[n] for n in row] for row in pack(list(lengths.values()))]
                read, tokens = read_packed, self._budget.tokens
            after = partial(_after, read, prefix, prompts)
            yield from Batch(rows, lengths, after, is_padded=not self.flattens).split(tokens)

    def _continued(self, groups: Sequence[Prompts]) -> Iterator[Batch]:
        starts = [_start_of(group) for group in groups]
        known = min(map(len, starts)) if self.shares_prefixes else 0
        prefixes = self._prefixes(tuple(dict.fromkeys(ids[:known] for ids in starts)))
        prompts = {item: prompt for group in groups for item, prompt in group.items()}
        # Each row holds a copy of its prefix's state, so that counts towards a batch's size.
        lengths = {item: len(prompt.ids) - known + known // 4 for item, prompt in prompts.items()}

        def read(task: Task, rows: Rows) -> ForwardOutput:
            return read_continued(task, prefixes, [prompts[row[0]] for row in rows])

        for _, rows in groupby(one_in_each_row(lengths), key=lambda row: lengths[row[0]]):
            yield from Batch(list(rows), lengths, read).split(self._budget.tokens)

    def _plain(self, prompts: Prompts) -> Iterator[Batch]:
        def read(task: Task, rows: Rows) -> ForwardOutput:
            return read_plain(task, [prompts[row[0]] for row in rows])

        lengths = {item: len(prompt.ids) for item, prompt in prompts.items()}
        return Batch(one_in_each_row(lengths), lengths, read).split(self._budget.tokens)

    def _run(self, batches: Iterator[Batch]) -> Outputs:
        # Dealing the batches reads their prefixes.
        with explaining_memory(NO_ROOM):
            dealt = list(batches)
        with closing(across_cores(self._task, self._budget.read, dealt)) as results:
            for outputs in results:
                yield from outputs


def _after(
    read: ReadRows, prefix: Prefix, prompts: Prompts, task: Task, rows: Rows
) -> ForwardOutput:
    return read(task, prefix, [[prompts[item] for item in row] for row in rows])


def _start_of(prompts: Prompts) -> Tokens:
    """The tokens before the text that all these prompts share."""
    return shared_start([prompt.ids[: prompt.text.start] for prompt in prompts.values()])
