"""Reading speed beside plain transformers loops, on GoEmotions texts. No model load is timed."""

import argparse
import json
import subprocess
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
import torch

from affexp.cache import Cache
from affexp.data.corpus import Corpus
from affexp.data.sources import load_source
from affexp.lm.packed import packed_length
from affexp.lm.prompts import Prompt
from affexp.lm.reader import Reader
from affexp.settings import Settings, make_settings
from affexp.study.extraction import Extraction, PromptedModel
from benchmarks.plain_reading import Item, batched, rate, two_passes
from benchmarks.timing import print_table, seconds

SEVEN = ("anger", "disgust", "fear", "joy", "neutral", "sadness", "surprise")
# Thirteen comments make about 200 tokens.
COMMENTS_PER_TEXT = {"short": 1, "long": 13}
_CHECKED = 4


def sample_corpus(length: str, label_count: int, comments: int) -> Corpus:
    whole = load_source(make_settings().dataset)
    assert isinstance(whole, Corpus)
    size = COMMENTS_PER_TEXT[length]
    picks = np.random.default_rng(0).choice(len(whole.texts), (comments // size, size), False)
    texts = tuple(" ".join(whole.texts[index] for index in row) for row in picks)
    labels = SEVEN if label_count == len(SEVEN) else whole.labels
    return Corpus(texts, labels, np.arange(len(texts)) % len(labels))


@torch.inference_mode()
def product_limit(reader: Reader, tokens_per_item: float) -> float:
    """Items a second if the blocks' weight products on our own tokens were all the work."""
    model, tokens = reader.task.model, 1024
    linears = [
        m for block in reader.task.sites for m in block.modules() if isinstance(m, torch.nn.Linear)
    ]
    inputs = {
        width: torch.randn(tokens, width, dtype=model.network.dtype, device=model.device)
        for width in {linear.in_features for linear in linears}
    }

    def multiply() -> None:
        for linear in linears:
            output = linear(inputs[linear.in_features])
        output[0, 0].item()  # waits for an accelerator

    return tokens / min(seconds(multiply)[0] for _ in range(2)) / tokens_per_item


@dataclass(frozen=True)
class Timed:
    """affexp's reading of a corpus.

    `speed` is in items a second, and `items` are the same prompts for the baselines. `gaps` holds
    the largest relative distance of a few items from a plain pass, in every layer but the last,
    which transformers normalises.
    """

    reader: Reader
    prompts: list[Prompt]
    items: list[Item]
    speed: float
    gaps: np.ndarray


@contextmanager
def fresh_extraction(settings: Settings, corpus: Corpus) -> Iterator[tuple[Reader, Extraction]]:
    """Yield the loaded reader, and the reading stage on an empty cache, which cannot skip work."""
    with tempfile.TemporaryDirectory() as folder:
        cache = Cache(Path(folder))
        prompted = PromptedModel(settings, corpus.labels, cache)
        yield prompted.reader(), Extraction(prompted, corpus, cache)


def relative_gaps(found: np.ndarray, expected: np.ndarray) -> np.ndarray:
    """Each vector's distance from the expected one, over that one's length."""
    return np.linalg.norm(found - expected, axis=-1) / np.linalg.norm(expected, axis=-1)


def time_affexp(settings: Settings, corpus: Corpus) -> Timed:
    with fresh_extraction(settings, corpus) as (reader, extraction):
        elapsed, readings = seconds(extraction.readings)
        ours = np.stack([readings.layer(i)[:_CHECKED].copy() for i in range(readings.depth - 1)])
    prompts = [reader.prompter.prompt(text) for text in corpus.texts]
    spans = [prompt.pooled(settings.protocol.pooling) for prompt in prompts]
    items = [(p.ids, span.start, span.stop) for p, span in zip(prompts, spans, strict=True)]
    theirs = batched(reader.task.model.network, items[:_CHECKED])[:-1, :, 0].numpy()
    return Timed(reader, prompts, items, len(items) / elapsed, relative_gaps(ours, theirs).max(1))


def beside_baselines(timed: Timed, tokens: int, batch_sizes: Sequence[int]) -> dict[str, Any]:
    """affexp's speed beside one item at a time, and beside the best of any `batch_sizes`."""
    reader, ours, network = timed.reader, timed.speed, timed.reader.task.model.network
    single = rate(partial(two_passes, network), timed.items, 1, tokens // 2)
    row = {"affexp, items/s": ours, "one at a time": single, "x one at a time": ours / single}
    if not batch_sizes:
        return row
    rates = {
        size: rate(partial(batched, network), timed.items, size, tokens) for size in batch_sizes
    }
    best = max(rates, key=rates.__getitem__)
    own_tokens = np.mean([packed_length(reader.task, p, p.text.start) for p in timed.prompts])
    row |= {"batched": rates[best], "best batch": best, "x batched": ours / rates[best]}
    row["tokens saved, x"] = float(np.mean([len(p.ids) for p in timed.prompts]) / own_tokens)
    row["share of limit"] = ours / product_limit(reader, float(own_tokens))
    return row


def measure(
    model: str, length: str, label_count: int, options: argparse.Namespace
) -> dict[str, Any]:
    settings = make_settings(model=model, protocol=options.protocol)
    timed = time_affexp(settings, sample_corpus(length, label_count, options.comments))
    assert timed.gaps[0] < 0.05
    batch_sizes = () if options.protocol == "paper" else options.batch_sizes
    row = {"model": model, "texts": length, "labels": label_count}
    row |= beside_baselines(timed, options.tokens, batch_sizes)
    if options.peers and batch_sizes:
        network = timed.reader.task.model.network
        work = {"model": settings.model.name, "items": timed.items, "device": str(network.device)}
        work |= {"dtype": str(network.dtype).removeprefix("torch.")}
        work |= {"batch_size": row["best batch"], "token_budget": options.tokens}
        row |= peer_rates(options.peers, work)
    return row


def peer_rates(python: str, work: dict[str, Any]) -> dict[str, float]:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "work.json"
        path.write_text(json.dumps(work))
        output = subprocess.check_output(
            [python, "-m", "benchmarks.plain_reading", path], text=True
        )
    return json.loads(output.splitlines()[-1])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--models", nargs="+", default=["smollm2-135m", "smollm2-360m"])
    parser.add_argument("--texts", nargs="+", choices=COMMENTS_PER_TEXT, default=["short", "long"])
    parser.add_argument("--labels", nargs="+", type=int, choices=(7, 28), default=[28, 7])
    parser.add_argument("--protocol", choices=("robust", "paper"), default="robust")
    parser.add_argument("--comments", type=int, default=1024, help="comments in each corpus")
    parser.add_argument("--tokens", type=int, default=2000, help="tokens timed for each baseline")
    parser.add_argument("--batch-sizes", nargs="+", type=int, default=[4, 8, 16])
    parser.add_argument("--peers", metavar="PYTHON", help="an interpreter that has the peers")
    options = parser.parse_args()
    print_table(
        [measure(*case, options) for case in product(options.models, options.texts, options.labels)]
    )


if __name__ == "__main__":
    main()
