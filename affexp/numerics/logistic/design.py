"""The design matrices of many two-class problems that share their classes' rows."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import groupby
from typing import NamedTuple

import torch
from torch import Tensor

TILE_ROWS = 32


@dataclass(frozen=True, eq=False)
class ClassBlock:
    """One class's rows, and the problems of which it is one side.

    `rows` is a multiple of TILE_ROWS long, and `typical` marks those that are no outliers. Problem
    `problems[k]` sees `rows + shifts[k]`, with the targets `signs[k]`: +1 or -1 on its training
    rows and 0 on the others. Least work is wasted when the rows that most problems use come first,
    and so do the problems that use most rows.
    """

    rows: Tensor
    typical: Tensor
    problems: Tensor
    shifts: Tensor
    signs: Tensor

    def log_odds(self, weights: Tensor) -> Tensor:
        """This block's problems x its rows."""
        own = weights[self.problems]
        return own @ self.rows.T + torch.linalg.vecdot(own, self.shifts)[:, None]


class _Band(NamedTuple):
    """Neighbouring tiles of a block that its first `height` problems use, and their strips."""

    rows: Tensor
    typical: Tensor
    height: int
    strips: slice


class Design:
    """Products with all problems' training rows at once, a band of tiles per matrix product.

    Values for the training rows are held as strips x TILE_ROWS, where a strip is one tile as one
    problem sees it. `owners` names each strip's problem, and `signs` is 0 where a strip is unused.
    """

    def __init__(self, blocks: Sequence[ClassBlock], count: int) -> None:
        self.blocks, self.count = blocks, count
        self.width = blocks[0].rows.shape[1]
        self._bands: list[list[_Band]] = []
        signs, sides, strips, first_side = [], [], 0, 0
        for block in blocks:
            places = torch.arange(len(block.signs), device=block.signs.device)
            used = (block.signs.unflatten(1, (-1, TILE_ROWS)) != 0).any(2)
            self._bands.append([])
            end = 0
            for height, run in groupby((used * (places[:, None] + 1)).amax(0).tolist()):
                tiles = len(list(run))
                rows = slice(end, end := end + tiles * TILE_ROWS)
                if height:
                    own = slice(strips, strips := strips + height * tiles)
                    self._bands[-1].append(
                        _Band(block.rows[rows], block.typical[rows], height, own)
                    )
                    signs.append(block.signs[:height, rows].reshape(-1, TILE_ROWS))
                    sides.append((first_side + places[:height]).repeat_interleave(tiles))
            first_side += len(places)
        self.signs, self._sides = torch.cat(signs).float(), torch.cat(sides)
        self.owners = torch.cat([block.problems for block in blocks])[self._sides]

    def keep(self, kept: Tensor) -> "Design":
        """The design of the problems in a mask, numbered anew."""
        numbers = kept.cumsum(0) - 1
        blocks = [
            replace(
                old,
                problems=numbers[old.problems[own]],
                shifts=old.shifts[own],
                signs=old.signs[own],
            )
            for old in self.blocks
            if (own := kept[old.problems]).any()
        ]
        return Design(blocks, int(kept.sum()))

    def total(self, values: Tensor) -> Tensor:
        """Each problem's sum over its strips, as a column."""
        return values.new_zeros(self.count).index_add_(0, self.owners, values.sum(1))[:, None]

    def margins(self, weights: Tensor) -> Tensor:
        """Each training row's log-odds of its own class."""
        products, offsets = torch.empty_like(self.signs), []
        for block, bands in zip(self.blocks, self._bands, strict=True):
            own = weights.index_select(0, block.problems)
            for rows, _, height, strips in bands:
                torch.mm(own[:height], rows.T, out=products[strips].view(height, -1))
            offsets.append(own.mul_(block.shifts).sum(1))
        return products.add_(torch.cat(offsets)[self._sides, None]).mul_(self.signs)

    def row_sums(self, values: Tensor) -> Tensor:
        """Each problem's shifted rows, summed with these weights: problems x width."""
        sizes = [len(block.problems) for block in self.blocks]
        totals = values.new_zeros(sum(sizes)).index_add_(0, self._sides, values.sum(1))
        sums = values.new_zeros(self.count, self.width)
        for block, bands, total in zip(self.blocks, self._bands, totals.split(sizes), strict=True):
            own = block.shifts * total[:, None]
            for rows, _, height, strips in bands:
                own[:height].addmm_(values[strips].view(height, -1), rows)
            sums.index_add_(0, block.problems, own)
        return sums

    def square_sums(self, values: Tensor) -> Tensor:
        """The same sums of the typical rows' squares, without their shifts.

        An outlier would swell every sum, and so make a fit seem nearer to its optimum than it is.
        """
        sums = values.new_zeros(self.count, self.width)
        for block, bands in zip(self.blocks, self._bands, strict=True):
            own = torch.zeros_like(block.shifts)
            for rows, typical, height, strips in bands:
                own[:height].addmm_(values[strips].view(height, -1) * typical, rows.square())
            sums.index_add_(0, block.problems, own)
        return sums
