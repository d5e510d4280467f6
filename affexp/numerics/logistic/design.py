"""The design matrices of many two-class problems that share their classes' rows."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import torch
from torch import Tensor

TILE_ROWS = 64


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


class Design:
    """Products with all problems' training rows at once, a tile of rows per matrix product.

    Values for the training rows are held as strips x TILE_ROWS, where a strip is one tile as one
    problem sees it. `owners` names each strip's problem, and `signs` is 0 where a strip is unused.
    """

    def __init__(self, blocks: Sequence[ClassBlock], count: int) -> None:
        self.blocks, self.count = blocks, count
        self.width = blocks[0].rows.shape[1]
        self._tiles: list[list[tuple[slice, int, slice]]] = []
        signs, sides, strips, first_side = [], [], 0, 0
        for block in blocks:
            tiled = block.signs.unflatten(1, (-1, TILE_ROWS))
            places = torch.arange(len(tiled), device=tiled.device)
            heights = ((tiled != 0).any(2) * (places[:, None] + 1)).amax(0).tolist()
            self._tiles.append([])
            for index, height in enumerate(heights):
                if height:
                    rows = slice(index * TILE_ROWS, (index + 1) * TILE_ROWS)
                    self._tiles[-1].append((rows, height, slice(strips, strips + height)))
                    signs.append(tiled[:height, index])
                    sides.append(first_side + places[:height])
                    strips += height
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
        for block, tiles in zip(self.blocks, self._tiles, strict=True):
            own = weights.index_select(0, block.problems)
            for rows, height, strips in tiles:
                torch.mm(own[:height], block.rows[rows].T, out=products[strips])
            offsets.append(own.mul_(block.shifts).sum(1))
        return products.add_(torch.cat(offsets)[self._sides, None]).mul_(self.signs)

    def row_sums(self, values: Tensor) -> Tensor:
        """Each problem's shifted rows, summed with these weights: problems x width."""
        sizes = [len(block.problems) for block in self.blocks]
        totals = values.new_zeros(sum(sizes)).index_add_(0, self._sides, values.sum(1))
        sums = values.new_zeros(self.count, self.width)
        for block, tiles, total in zip(self.blocks, self._tiles, totals.split(sizes), strict=True):
            own = block.shifts * total[:, None]
            for rows, height, strips in tiles:
                own[:height].addmm_(values[strips], block.rows[rows])
            sums.index_add_(0, block.problems, own)
        return sums

    def square_sums(self, values: Tensor) -> Tensor:
        """The same sums of the typical rows' squares, without their shifts.

        An outlier would swell every sum, and so make a fit seem nearer to its optimum than it is.
        """
        sums = values.new_zeros(self.count, self.width)
        for block, tiles in zip(self.blocks, self._tiles, strict=True):
            own = torch.zeros_like(block.shifts)
            for rows, height, strips in tiles:
                own[:height].addmm_(values[strips] * block.typical[rows], block.rows[rows].square())
            sums.index_add_(0, block.problems, own)
        return sums
