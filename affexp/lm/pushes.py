"""What vectors in one layer's residual stream do to a causal model's next tokens."""

from collections.abc import Callable, Sequence

import numpy as np
import torch
from torch import Tensor

from affexp.console import progress
from affexp.errors import Undefined
from affexp.lm.forward import logits_at
from affexp.lm.hardware import explaining_memory
from affexp.lm.loading import LanguageModel
from affexp.lm.prompts import MessageEncoder, shared_start
from affexp.lm.sites import find_sites, watching
from affexp.lm.tokenwise import require_finite

Tokens = tuple[int, ...]
# The most rows of logits at once, since each is as long as the vocabulary.
_LOGIT_ROWS = 1024


class Pusher:
    """Scores continuations under each of many vectors, added to one block's output.

    The layers up to that block are the same under every vector. So where the architecture allows
    it, they read a sequence once, and the hook widens the batch to a row for each vector.
    """

    def __init__(self, model: LanguageModel, layer: int) -> None:
        self._model, self._block = model, find_sites(model, "block")[layer]
        self._encoder = MessageEncoder(model.tokenizer, chat=False)
        self._encoder.open_with_start_token()
        self._widens = self._widening_is_exact()

    def words(self, prompts: Sequence[str], words: Sequence[str], pushes: np.ndarray) -> np.ndarray:
        """Each whole word's log-probability after each prompt: pushes x prompts x words."""
        wanted = []
        for prompt in map(str.rstrip, prompts):
            whole = [self._ids(f"{prompt} {word}") for word in words]
            if len(set(whole)) < len(whole):
                raise Undefined(
                    "this model's tokenizer cannot tell all labels apart. Give them other words "
                    "with prompt.label_words."
                )
            start = len(shared_start([self._ids(prompt), *whole]))
            wanted += [(ids, start) for ids in whole]
        if max(len(ids) for ids, _ in wanted) > self._model.context_length:
            raise Undefined("one of vectors.prompts is longer than the model's context. Cut it.")
        return self._scores(wanted, pushes, "Steering").reshape(len(pushes), len(prompts), -1)

    def perplexities(self, texts: Sequence[str], tokens: int, pushes: np.ndarray) -> np.ndarray:
        """The perplexity under each push, per token, of the texts' first `tokens`."""
        wanted = [(self._ids(text)[: 1 + tokens], 1) for text in texts]
        scores = self._scores(wanted, pushes, "Measuring perplexity")
        return np.exp(-scores.sum(axis=1) / sum(len(ids) - 1 for ids, _ in wanted))

    def _ids(self, text: str) -> Tokens:
        return tuple(self._encoder.encode(text)[0])

    @torch.inference_mode()
    def _scores(
        self, wanted: Sequence[tuple[Tokens, int]], pushes: np.ndarray, title: str
    ) -> np.ndarray:
        """Pushes x sequences: the log-probability of each one's tokens from its start.

        Only the contexts that begin no other are read, so words of one token cost no pass.
        """
        asked: dict[Tokens, list[tuple[int, int]]] = {}
        for item, (ids, start) in enumerate(wanted):
            for place in range(start, len(ids)):
                asked.setdefault(ids[:place], []).append((item, ids[place]))
        totals, budget = np.zeros((len(pushes), len(wanted))), self._model.batch_tokens
        with progress(title, len(asked)) as advance:
            while asked:
                ids = max(asked, key=len)
                ends = [n for n in range(1, len(ids) + 1) if ids[:n] in asked]
                found = [(c, *pair) for c, end in enumerate(ends) for pair in asked.pop(ids[:end])]
                columns, items, tokens = map(list, zip(*found, strict=True))
                step = max(1, min(budget // len(ids), _LOGIT_ROWS // len(ends)))
                for rows in (slice(n, n + step) for n in range(0, len(pushes), step)):
                    logits = self._logits(ids, ends, pushes[rows], self._widens)
                    scores = logits[:, columns, tokens] - logits.logsumexp(-1)[:, columns]
                    np.add.at(totals[rows].T, items, scores.cpu().numpy().T)
                advance(len(ends))
        require_finite(totals)
        return totals

    def _logits(self, ids: Tokens, ends: list[int], pushes: np.ndarray, widen: bool) -> Tensor:
        """Pushes x ends x vocabulary."""
        inputs = torch.tensor([ids] * (1 if widen else len(pushes)), device=self._model.device)
        columns = torch.tensor(ends) - 1
        with watching([self._block], lambda _, h: h + h.new_tensor(pushes)[:, None]):
            return _logits(self._model, inputs, len(pushes), columns)

    @torch.inference_mode()
    def _widening_is_exact(self) -> bool:
        """Whether it equals a batch of copies. A model may size a bias or a mask by its input."""
        ids = self._ids("One short trial.")
        pushes = np.random.default_rng(0).normal(size=(2, self._model.config.hidden_size))
        try:
            widened = self._logits(ids, [len(ids)], pushes, widen=True)
        except (RuntimeError, ValueError, TypeError, IndexError, AssertionError):
            return False
        copied = self._logits(ids, [len(ids)], pushes, widen=False)
        limit = 1e-3 if self._model.is_exact else 0.05
        return bool((widened - copied).norm() <= limit * copied.norm())


@torch.inference_mode()
def top_tokens(
    model: LanguageModel, vectors: np.ndarray, count: int
) -> tuple[list[list[str]], np.ndarray]:
    """The tokens that each vector favours most through the final norm and the unembedding.

    Also returns their logits. The vector stands in for the last block's output, so the model's own
    head does the rest. Half the difference from its opposite leaves out any bias.
    """
    last, vocabulary = find_sites(model, "block")[-1], len(model.tokenizer)
    inputs = torch.zeros((len(vectors), 1), dtype=torch.long, device=model.device)

    def standing_in(rows: np.ndarray) -> Callable[[int, Tensor], Tensor]:
        return lambda _, hidden: hidden.new_tensor(rows)[:, None]

    sides = []
    for rows in (vectors, -vectors):
        with watching([last], standing_in(rows)):
            sides.append(_logits(model, inputs, len(rows), torch.tensor([0]))[:, 0, :vocabulary])
    logits, best = ((sides[0] - sides[1]) / 2).cpu().topk(min(count, vocabulary))
    require_finite(logits.numpy())
    return [[model.tokenizer.decode([t]) for t in row] for row in best.tolist()], logits.numpy()


def _logits(model: LanguageModel, inputs: Tensor, rows: int, columns: Tensor) -> Tensor:
    model.forget_positions()
    with explaining_memory():
        picked = torch.arange(rows)[:, None]
        return logits_at(model, picked, columns, input_ids=inputs, use_cache=False).float()
