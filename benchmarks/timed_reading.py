"""Time one reading of a corpus by affexp, and plain loops on the same prompts."""

import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
import torch

from affexp.cache import Cache
from affexp.data.corpus import Corpus
from affexp.lm.forward import Task
from affexp.lm.packed import packed_length
from affexp.lm.reader import Reader
from affexp.lm.sites import watching
from affexp.lm.workers import across_cores
from affexp.settings import Settings
from affexp.study.extraction import Extraction
from affexp.study.prompted import PromptedModel
from benchmarks.plain_reading import Item, batched, rate, states_only, two_passes
from benchmarks.timing import seconds

_CHECKED = 4


@dataclass(frozen=True)
class Timed:
    """affexp's reading of a corpus.

    `speed` is in items a second, and `items` are the same prompts for the baselines. A prompt has
    `own_tokens` after its prefix, on average. `gaps` holds the largest relative distance of a few
    items from a plain pass, in each layer that is read.
    """

    reader: Reader
    items: list[Item]
    own_tokens: float
    speed: float
    gaps: np.ndarray


@contextmanager
def fresh_extraction(settings: Settings, corpus: Corpus) -> Iterator[tuple[Reader, Extraction]]:
    """Yield the loaded reader, and the reading stage on an empty cache, which cannot skip work."""
    with tempfile.TemporaryDirectory() as folder:
        cache = Cache(Path(folder))
        prompted = PromptedModel(settings, corpus.labels, cache)
        yield prompted.reader(prompted.needed_layers), Extraction(prompted, corpus, cache)


def relative_gaps(found: np.ndarray, expected: np.ndarray) -> np.ndarray:
    """Each vector's distance from the expected one, over that one's length."""
    return np.linalg.norm(found - expected, axis=-1) / np.linalg.norm(expected, axis=-1)


def time_affexp(settings: Settings, corpus: Corpus) -> Timed:
    """Time the reading stage, with its tokenising and its writing of the cache."""
    with fresh_extraction(settings, corpus) as (reader, extraction):
        elapsed, readings = seconds(extraction.readings)
        ours = np.stack([readings.layer(i)[:_CHECKED].copy() for i in range(reader.shape[0])])
    prompts = [reader.prompter.prompt(text) for text in corpus.texts]
    spans = [prompt.pooled(settings.protocol.pooling) for prompt in prompts]
    items = [(p.ids, span.start, span.stop) for p, span in zip(prompts, spans, strict=True)]
    theirs = np.stack([_plain_means(reader.task, item) for item in items[:_CHECKED]], axis=1)
    own_tokens = float(np.mean([packed_length(reader.task, p, p.text.start) for p in prompts]))
    # A copy of a text is not read again.
    speed = len(set(corpus.texts)) / elapsed
    return Timed(reader, items, own_tokens, speed, relative_gaps(ours, theirs).max(1))


def _plain_means(task: Task, item: Item) -> np.ndarray:
    """One item's vectors from hooks, since each architecture has its own `hidden_states`."""
    (_, start, stop), states = item, []
    with watching(task.sites, lambda _, hidden: states.append(hidden[0, start:stop].float().cpu())):
        states_only(task.model.network, [item])
    return torch.stack(states).mean(dim=1).numpy()


def beside_single(timed: Timed, tokens: int) -> dict[str, float]:
    """The speed of one item at a time in two passes, and affexp's over it."""
    single = rate(partial(two_passes, timed.reader.task.model.network), timed.items, 1, tokens)
    return {"one at a time": single, "x one at a time": timed.speed / single}


def beside_batched(timed: Timed, tokens: int, batch_sizes: Sequence[int]) -> dict[str, float]:
    """The speed of the batched loop at the best of `batch_sizes`, and affexp's over it."""
    task = timed.reader.task
    loop = partial(batched if task.question.words else states_only, task.model.network)
    rates = {size: rate(loop, timed.items, size, tokens) for size in batch_sizes}
    best = max(rates, key=rates.__getitem__)
    return {"batched": rates[best], "best batch": best, "x batched": timed.speed / rates[best]}


@torch.inference_mode()
def product_limit(timed: Timed) -> float:
    """Items a second if the blocks' weight products on affexp's own tokens were all the work."""
    task, tokens = timed.reader.task, 1024
    linears = [m for block in task.sites for m in block.modules() if isinstance(m, torch.nn.Linear)]
    inputs = {
        width: torch.randn(tokens, width, dtype=task.model.network.dtype, device=task.model.device)
        for width in {linear.in_features for linear in linears}
    }

    def multiply(_task: Task, _job: int) -> None:
        for linear in linears:
            output = linear(inputs[linear.in_features])
        output[0, 0].item()  # waits for an accelerator

    jobs = range(3 * torch.get_num_threads())
    elapsed = seconds(lambda: list(across_cores(task, multiply, jobs)))[0]
    return len(jobs) * tokens / elapsed / timed.own_tokens
