"""Measure activations token by token. Each is reduced inside its hook, and none is kept."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack
from functools import partial

import numpy as np
import torch
from torch import Tensor, nn

from affexp.console import progress
from affexp.errors import AffexpError
from affexp.lm.hardware import explaining_memory
from affexp.lm.loading import LanguageModel
from affexp.lm.plain import padded
from affexp.lm.sites import find_sites, stopping_after, watching
from affexp.lm.trials import Trials

Sequences = Sequence[Sequence[int]]
# Takes a layer's place in `layers`, the batch's places in `sequences`, and rows x tokens x width.
Visitor = Callable[[int, list[int], Tensor], None]


class TokenReader:
    """Reads sequences of token ids, at the output of `protocol.site` in some layers.

    A forward pass ends at the last of them.
    """

    def __init__(self, model: LanguageModel, site: str, layers: Sequence[int]) -> None:
        self._model = model
        blocks = find_sites(model, "block")
        self._sites, self._blocks = (
            [modules[layer] for layer in layers] for modules in (find_sites(model, site), blocks)
        )
        in_order = Trials(model, blocks).runs_in_order()
        self._last = [max(self._blocks, key=blocks.index)] if in_order else []

    def projections(
        self, sequences: Sequences, directions: np.ndarray, title: str
    ) -> tuple[list[np.ndarray], list[np.ndarray]]:
        """Each sequence's products with `directions[layers, count, width]`, and its norms.

        The products are layers x tokens x count. The norms, layers x tokens, are the blocks'.
        """
        layers, count, _ = directions.shape
        products = [np.empty((layers, len(ids), count), np.float32) for ids in sequences]
        norms = [np.empty((layers, len(ids)), np.float32) for ids in sequences]

        def keep(into: list[np.ndarray], layer: int, batch: list[int], values: Tensor) -> None:
            for item, row in zip(batch, values.cpu().numpy(), strict=True):
                into[item][layer] = row[: len(sequences[item])]

        def project(layer: int, batch: list[int], hidden: Tensor) -> None:
            keep(products, layer, batch, hidden @ hidden.new_tensor(directions[layer]).T)

        def measure(layer: int, batch: list[int], hidden: Tensor) -> None:
            keep(norms, layer, batch, hidden.norm(dim=-1))

        self._read(sequences, title, (self._sites, project), (self._blocks, measure))
        require_finite(*products)
        return products, norms

    def scatters(
        self, sequences: Sequences, counted: Sequence[range], title: str
    ) -> Iterator[np.ndarray]:
        """For each layer, the scatter of the `counted` tokens about their mean, width x width."""
        origins: dict[int, Tensor] = {}
        sums: dict[int, Tensor] = {}
        squares: dict[int, Tensor] = {}

        def add(layer: int, batch: list[int], hidden: Tensor) -> None:
            rows = torch.cat([hidden[row, list(counted[item])] for row, item in enumerate(batch)])
            if layer not in origins:
                # Taken about a point near the mean, float32 squares do not cancel.
                origins[layer] = rows.mean(dim=0)
                sums[layer], squares[layer] = (torch.zeros(rows.shape[1:] * n) for n in (1, 2))
            rows -= origins[layer]
            sums[layer] += rows.sum(dim=0).cpu()
            squares[layer] += (rows.T @ rows).cpu()

        self._read(sequences, title, (self._sites, add))
        for layer in range(len(self._sites)):
            total, square = sums[layer].double().numpy(), squares.pop(layer).double().numpy()
            require_finite(square)
            yield square - np.outer(total, total) / sum(map(len, counted))

    @torch.inference_mode()
    def _read(
        self, sequences: Sequences, title: str, *visits: tuple[list[nn.Module], Visitor]
    ) -> None:
        model, budget = self._model, self._model.batch_tokens
        body = model.network.base_model if model.kind == "causal" else model.body
        options = {"use_cache": False} if model.kind == "causal" else {}
        waiting = sorted(range(len(sequences)), key=lambda item: -len(sequences[item]))
        model.forget_positions()
        with progress(title, len(sequences)) as advance:
            while waiting:
                longest = len(sequences[waiting[0]])
                # Beyond the steady length, a row would change its neighbours' rotary frequencies.
                rows = max(1, budget // longest) if longest <= model.steady_length else 1
                batch, waiting = waiting[:rows], waiting[rows:]
                inputs = padded(model, [sequences[item] for item in batch])
                shape = inputs["input_ids"].shape
                with explaining_memory(), ExitStack() as hooks:
                    for modules, visit in visits:
                        hooks.enter_context(watching(modules, partial(_visit, visit, batch, shape)))
                    with stopping_after(self._last):
                        body(**inputs, **options)
                advance(len(batch))


@torch.inference_mode()
def input_embeddings(model: LanguageModel, ids: Sequence[int], width: int) -> np.ndarray:
    """Tokens x `width`, cut or padded as the readings' embeddings are."""
    found = model.body.get_input_embeddings()(torch.tensor(ids, device=model.device)).float()
    return nn.functional.pad(found, (0, width - found.shape[-1])).cpu().numpy()


def require_finite(*arrays: np.ndarray) -> None:
    if not all(np.isfinite(array).all() for array in arrays):
        raise AffexpError(
            "The model's output is not finite, as happens when float16 overflows. Repeat the run "
            "with model.dtype=bfloat16 or model.dtype=float32."
        )


def _visit(visit: Visitor, batch: list[int], shape: torch.Size, layer: int, hidden: Tensor) -> None:
    visit(layer, batch, hidden.reshape(*shape, -1).float())
