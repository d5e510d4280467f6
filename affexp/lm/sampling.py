"""Sample continuations of the steering prompts, and measure them under the unsteered model."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import Tensor
from transformers import LogitsProcessorList, TemperatureLogitsWarper, TopPLogitsWarper

from affexp.lm.forward import logits_at
from affexp.lm.loading import LanguageModel
from affexp.lm.plain import generate, generates_in_batches, padded
from affexp.lm.prompts import MessageEncoder
from affexp.lm.sites import find_sites, watching
from affexp.lm.trials import Trials
from affexp.settings import Settings

# Fixed, because the batch decides which random numbers a sample gets.
_BATCH = 32

Continuations = Sequence[Sequence[int]]


@dataclass(frozen=True)
class _Nucleus:
    """transformers' temperature, top-k and top-p, with the last sorting only what top-k leaves."""

    temperature: float
    top_k: int
    top_p: float

    def __call__(self, ids: Any, logits: Any) -> Tensor:
        logits = TemperatureLogitsWarper(self.temperature)(ids, logits)
        best, tokens = logits.topk(min(self.top_k, logits.shape[1]))
        # Top-k keeps every token that ties with the k-th, as is common at 16 bits.
        floor = best[:, -1:]
        best, tokens = logits.topk(int((logits >= floor).sum(dim=1).max()))
        best = best.masked_fill(best < floor, -torch.inf)
        if self.top_p < 1:
            best = TopPLogitsWarper(self.top_p)(ids, best)
        return torch.full_like(logits, -torch.inf).scatter_(1, tokens, best)


class Sampler:
    """Samples continuations of `steering.prompts`.

    Every call draws the same random numbers, so sample i of two conditions forms a pair.
    A prompt is read once for all its samples in a batch, unless the model cannot go on from copies
    of its state.
    """

    def __init__(self, model: LanguageModel, settings: Settings) -> None:
        self._model, self._steering, self._seed = model, settings.steering, settings.seed
        chat = settings.chat if self._steering.chat == "auto" else self._steering.chat
        encoder = MessageEncoder(model.tokenizer, chat)
        self.prompts = [
            text for text in self._steering.prompts for _ in range(self._steering.samples)
        ]
        self.ids = [tuple(encoder.encode(text)[0]) for text in self.prompts]
        self._batches = [slice(start, start + _BATCH) for start in range(0, len(self.ids), _BATCH)]
        self._blocks = find_sites(model, "block")
        longest = model.steady_length - self._steering.max_new_tokens
        self._shares_prompts = (
            all(1 < len(ids) <= longest for ids in self.ids)
            and generates_in_batches(model)
            and Trials(model, self._blocks).resumes()
        )

    @torch.inference_mode()
    def sample(self) -> list[list[int]]:
        """The new tokens for each of `prompts`."""
        steering = self._steering
        nucleus = _Nucleus(steering.temperature, steering.top_k, steering.top_p)
        continuations = []
        with torch.random.fork_rng():
            torch.manual_seed(self._seed)
            for batch in self._batches:
                continuations += generate(
                    self._model,
                    self.ids[batch],
                    do_sample=True,
                    max_new_tokens=steering.max_new_tokens,
                    repetition_penalty=steering.repetition_penalty,
                    logits_processor=LogitsProcessorList([nucleus]),
                    top_k=0,
                    **{self._model.cache_name: self._prefill(self.ids[batch])},
                )
        return continuations

    def decode(self, continuations: Continuations) -> list[str]:
        decode = self._model.tokenizer.decode
        return [decode(ids, skip_special_tokens=True).strip() for ids in continuations]

    @torch.inference_mode()
    def surprisal(self, continuations: Continuations) -> np.ndarray:
        """Each continuation's negative log-likelihood after its prompt, summed over its tokens."""
        totals = np.zeros(len(continuations))
        for prompt in dict.fromkeys(self.ids):
            samples = [n for n, ids in enumerate(self.ids) if ids == prompt and continuations[n]]
            for start in range(0, len(samples), _BATCH):
                batch = samples[start : start + _BATCH]
                totals[batch] = self._surprisal_after(prompt, [continuations[n] for n in batch])
        return totals

    @torch.inference_mode()
    def typical_norms(self, continuations: Continuations, layers: Sequence[int]) -> np.ndarray:
        """Each block's median output norm over tokens. A mean would follow the huge first token."""
        norms: dict[int, list[Tensor]] = defaultdict(list)

        def keep(index: int, hidden: Tensor) -> None:
            norms[index].append(hidden.float().norm(dim=-1).flatten().cpu())

        real = []
        for batch in self._batches:
            pairs = zip(self.ids[batch], continuations[batch], strict=True)
            inputs = padded(self._model, [[*prompt, *new] for prompt, new in pairs])
            real.append(inputs["attention_mask"].flatten().bool().cpu())
            with watching([self._blocks[layer] for layer in layers], keep):
                self._model.network.base_model(**inputs, use_cache=False)
        tokens = torch.cat(real)
        return np.array([torch.cat(norms[i])[tokens].median().item() for i in range(len(layers))])

    def _prefill(self, prompts: Sequence[tuple[int, ...]]) -> Any:
        """The model's state before each prompt's last token, or None where none is shared."""
        if not self._shares_prompts:
            return None
        distinct = list(dict.fromkeys(prompts))
        inputs = padded(self._model, [ids[:-1] for ids in distinct], "left")
        output = self._model.network.generate(
            **inputs, max_new_tokens=1, use_cache=True, return_dict_in_generate=True
        )
        self._model.forget_positions()
        cache = output[self._model.cache_name]
        cache.reorder_cache(torch.tensor([distinct.index(ids) for ids in prompts]))
        return cache

    def _surprisal_after(self, prompt: tuple[int, ...], continuations: Continuations) -> np.ndarray:
        cache = self._prefill([prompt] * len(continuations))
        known = 0 if cache is None else len(prompt) - 1
        places = [
            (row, len(prompt) - 1 - known + step, token)
            for row, new in enumerate(continuations)
            for step, token in enumerate(new)
        ]
        rows, columns, tokens = torch.tensor(places).T
        inputs = padded(self._model, [[*prompt, *new[:-1]] for new in continuations])
        inputs["input_ids"] = inputs["input_ids"][:, known:]
        inputs[self._model.cache_name] = cache
        logits = logits_at(self._model, rows, columns, **inputs, use_cache=known > 0)
        losses = torch.nn.functional.cross_entropy(
            logits.float(), tokens.to(logits.device), reduction="none"
        )
        return np.bincount(rows.numpy(), losses.cpu().numpy())
