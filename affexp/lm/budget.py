"""Cut rows of prompts into batches that fit in memory."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from affexp.console import say
from affexp.lm.forward import ForwardOutput, Task
from affexp.lm.hardware import explaining_memory, is_out_of_memory

Rows = Sequence[Sequence[int]]

NO_ROOM = (
    "The device runs out of memory on a single row of text. Lower protocol.max_text_tokens, or set "
    "model.quantization=8bit or 4bit."
)


@dataclass(frozen=True)
class Batch:
    """Rows of items, the longest row first, with each item's tokens and the way to read them.

    If it `is_padded`, every row takes as many tokens as the first.
    """

    rows: Rows
    lengths: dict[int, int]
    read: Callable[[Task, Rows], ForwardOutput]
    is_padded: bool = True

    def running_tokens(self) -> np.ndarray:
        """The tokens that the first row takes, then the first two, and so on."""
        widths = [sum(self.lengths[item] for item in row) for row in self.rows]
        return np.cumsum(widths[:1] * len(widths) if self.is_padded else widths)

    def split(self, tokens: int) -> Iterator["Batch"]:
        """Parts of similar size. Each is a single row, or takes at most `tokens`."""
        left = self
        while left.rows:
            running = left.running_tokens()
            share = running[-1] / math.ceil(running[-1] / tokens)
            count = max(1, min((running < share).sum() + 1, (running <= tokens).sum()))
            yield replace(self, rows=left.rows[:count])
            left = replace(self, rows=left.rows[count:])


@dataclass
class Budget:
    """The most `tokens` in a batch. It halves whenever memory runs out."""

    tokens: int

    def read(self, task: Task, whole: Batch) -> list[tuple[list[int], ForwardOutput]]:
        """The batch's items and their output, in as many parts as the budget takes."""
        outputs, left = [], whole
        with explaining_memory(NO_ROOM):
            while left.rows:
                batch = next(left.split(self.tokens))
                try:
                    output = batch.read(task, batch.rows)
                except RuntimeError as error:
                    if not is_out_of_memory(error) or len(batch.rows) == 1:
                        raise
                    self.tokens = min(self.tokens, int(batch.running_tokens()[-1]) // 2)
                    say(f"Out of memory: going on with batches of {self.tokens} tokens.")
                else:
                    outputs.append(([item for row in batch.rows for item in row], output))
                    left = replace(left, rows=left.rows[len(batch.rows) :])
        return outputs


def one_in_each_row(lengths: dict[int, int]) -> Rows:
    """A row for each item, the longest first."""
    return [[item] for item in sorted(lengths, key=lambda item: -lengths[item])]
