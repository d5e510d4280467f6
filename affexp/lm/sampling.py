"""Sample continuations of the steering prompts, and measure them under the unsteered model."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from affexp.lm.forward import logits_at
from affexp.lm.loading import LanguageModel
from affexp.lm.plain import generate, padded
from affexp.lm.prompts import MessageEncoder
from affexp.lm.sites import find_blocks, watching
from affexp.settings import Settings

# Fixed, because the batch decides which random numbers a sample gets.
_BATCH = 32

Continuations = Sequence[Sequence[int]]


class Sampler:
    """Samples continuations of `steering.prompts`.

    Every call draws the same random numbers, so sample i of two conditions forms a pair.
    """

    def __init__(self, model: LanguageModel, settings: Settings) -> None:
        self._model, self._steering, self._seed = model, settings.steering, settings.seed
        encoder = MessageEncoder(model.tokenizer, settings.prompt.chat)
        self.prompts = [
            text for text in self._steering.prompts for _ in range(self._steering.samples)
        ]
        self._ids = [encoder.encode(text)[0] for text in self.prompts]
        self._batches = [slice(start, start + _BATCH) for start in range(0, len(self._ids), _BATCH)]

    @torch.inference_mode()
    def sample(self) -> list[list[int]]:
        """The new tokens for each of `prompts`."""
        options = self._steering.model_dump(
            include={"max_new_tokens", "temperature", "top_p", "top_k", "repetition_penalty"}
        )
        continuations = []
        with torch.random.fork_rng():
            torch.manual_seed(self._seed)
            for batch in self._batches:
                continuations += generate(self._model, self._ids[batch], do_sample=True, **options)
        return continuations

    def decode(self, continuations: Continuations) -> list[str]:
        decode = self._model.tokenizer.decode
        return [decode(ids, skip_special_tokens=True).strip() for ids in continuations]

    @torch.inference_mode()
    def surprisal(self, continuations: Continuations) -> np.ndarray:
        """Each continuation's negative log-likelihood after its prompt, summed over its tokens."""
        totals = []
        for batch in self._batches:
            pairs = list(zip(self._ids[batch], continuations[batch], strict=True))
            places = [
                (row, len(prompt) - 1 + step, token)
                for row, (prompt, new) in enumerate(pairs)
                for step, token in enumerate(new)
            ]
            rows, columns, tokens = torch.tensor(places, dtype=torch.long).reshape(-1, 3).T
            losses = torch.zeros(0)
            if places:
                inputs = padded(self._model, [[*prompt, *new] for prompt, new in pairs])
                logits = logits_at(self._model, rows, columns, **inputs, use_cache=False).float()
                losses = torch.nn.functional.cross_entropy(
                    logits, tokens.to(logits.device), reduction="none"
                )
            totals.append(np.bincount(rows.numpy(), losses.cpu().numpy(), len(pairs)))
        return np.concatenate(totals)

    @torch.inference_mode()
    def typical_norms(self, continuations: Continuations, layers: Sequence[int]) -> np.ndarray:
        """Each block's median output norm over tokens. A mean would follow the huge first token."""
        blocks = find_blocks(self._model.body, self._model.settings.blocks)
        norms: dict[int, list[Tensor]] = defaultdict(list)

        def keep(index: int, hidden: Tensor) -> None:
            norms[index].append(hidden.float().norm(dim=-1).flatten().cpu())

        real = []
        for batch in self._batches:
            pairs = zip(self._ids[batch], continuations[batch], strict=True)
            inputs = padded(self._model, [[*prompt, *new] for prompt, new in pairs])
            real.append(inputs["attention_mask"].flatten().bool().cpu())
            with watching([blocks[layer] for layer in layers], keep):
                self._model.network.base_model(**inputs, use_cache=False)
        tokens = torch.cat(real)
        return np.array([torch.cat(norms[i])[tokens].median().item() for i in range(len(layers))])
