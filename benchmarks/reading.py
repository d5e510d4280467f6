"""Reading speed beside plain transformers loops, on GoEmotions texts. No model load is timed.

affexp and its baselines take turns, and each figure is the median of the rounds.
"""

import argparse
import json
import subprocess
import tempfile
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from statistics import median_low
from typing import Any

import numpy as np
import torch

from affexp.cache import Cache
from affexp.data.corpus import Corpus
from affexp.data.sources import load_source
from affexp.lm.plain import generate
from affexp.lm.sampling import Sampler
from affexp.settings import Settings, make_settings
from affexp.study.prompted import PromptedModel
from benchmarks.timed_reading import (
    Timed,
    beside_batched,
    beside_single,
    product_limit,
    time_affexp,
)
from benchmarks.timing import REPEATS, alternate, print_table
from benchmarks.unpackable import ARCHITECTURES, save_random_model


@dataclass(frozen=True)
class Case:
    """So many `texts`, each of `joined` comments, beside the batched loop at `batch_sizes`.

    With `single`, one item at a time is a baseline too. `labels` replace the corpus's own.
    """

    texts: int
    batch_sizes: tuple[int, ...]
    joined: int = 1
    protocol: str = "robust"
    single: bool = False
    labels: tuple[str, ...] = ()


SEVEN = ("anger", "disgust", "fear", "joy", "neutral", "sadness", "surprise")
CASES = {
    "comments": Case(2048, (8, 16, 32), single=True),
    "long": Case(500, (2, 4, 8), joined=12),
    "bare": Case(2048, (32, 64, 128), protocol="bare"),
    "lfm2": Case(512, (4, 8, 16)),
    "mamba": Case(96, (1, 2)),
    "seven-labels": Case(512, (8, 16, 32), labels=SEVEN),
    "paper": Case(96, (), protocol="paper", single=True),
}
STEERING = "steering"
DEFAULT = ["comments", "long", "bare", "lfm2", STEERING]
# The largest relative gap from a plain pass.
_ROUNDING = {torch.float32: 1e-4, torch.bfloat16: 0.05, torch.float16: 0.05}

Row = dict[str, Any]


def sample_corpus(case: Case, count: int, seed: int) -> Corpus:
    """Distinct texts, drawn at random."""
    whole = load_source(make_settings().dataset)
    assert isinstance(whole, Corpus)
    comments, labels = list(dict.fromkeys(whole.texts)), case.labels or whole.labels
    picks = np.random.default_rng(seed).choice(len(comments), (count, case.joined), False)
    texts = tuple(" ".join(comments[index] for index in row) for row in picks)
    return Corpus(texts, labels, np.arange(count) % len(labels))


def measure_reading(case: Case, settings: Settings, options: argparse.Namespace) -> Row:
    corpus = sample_corpus(case, round(case.texts * options.scale), options.seed)
    if case.protocol == "bare":
        depth = PromptedModel(settings, (), Cache()).reader().depth
        analysis = settings.analysis.model_copy(update={"layers": tuple(range(2 * depth // 3))})
        settings = settings.model_copy(update={"analysis": analysis})
    rounds = []
    for _ in range(options.repeats):
        timed = time_affexp(settings, corpus)
        assert timed.gaps.max() < _ROUNDING[timed.reader.task.model.network.dtype]
        rounds.append({"affexp": timed.speed, "largest gap": float(timed.gaps.max())})
        if case.batch_sizes:
            rounds[-1] |= beside_batched(timed, options.tokens, case.batch_sizes)
        if case.single:
            rounds[-1] |= beside_single(timed, options.tokens // 4)
    text_tokens = np.mean([stop - start for _, start, stop in timed.items])
    row = {"items": len(corpus.texts), "pooled tokens": float(text_tokens)} | _medians(rounds)
    if case.batch_sizes and timed.reader.packing_limit:
        row["share of limit"] = row["affexp"] / product_limit(timed)
        if options.peers:
            row |= _peer_rates(options.peers, timed, row["best batch"], options.tokens)
    return row


def measure_steering(settings: Settings, options: argparse.Namespace) -> Row:
    """The samples of one steering condition, beside `generate` on a copy of a prompt for each."""
    model = PromptedModel(settings, (), Cache()).load()
    sampler = Sampler(model, settings)
    names = {"temperature", "top_p", "top_k", "repetition_penalty", "max_new_tokens"}
    sampling, count = settings.steering.model_dump(include=names), len(sampler.ids)
    copies = partial(generate, model, sampler.ids, do_sample=True, **sampling)
    (ours, _), (plain, _) = alternate(sampler.sample, copies, repeats=options.repeats)
    speeds = {"affexp": count / ours, "batched": count / plain, "x batched": plain / ours}
    return {"items": count} | speeds


def measure(name: str, options: argparse.Namespace) -> Row:
    model = {"preset": options.model, "dtype": options.dtype}
    if name == STEERING:
        return measure_steering(make_settings(model=model), options)
    with tempfile.TemporaryDirectory() as folder:
        if name in ARCHITECTURES:
            save_random_model(name, Path(folder))
            model = {"name": folder, "dtype": options.dtype}
        case = CASES[name]
        return measure_reading(case, make_settings(model=model, protocol=case.protocol), options)


def _medians(rounds: Sequence[Mapping[str, float]]) -> Row:
    row: Row = {name: median_low(one[name] for one in rounds) for name in rounds[0]}
    if "x batched" in row:
        row["by round"] = ", ".join(f"{one['x batched']:.2f}" for one in rounds)
    return row


def _peer_rates(python: str, timed: Timed, batch_size: int, tokens: int) -> dict[str, float]:
    model = timed.reader.task.model
    work = {"model": model.settings.name, "items": timed.items, "device": str(model.device)}
    work |= {"dtype": str(model.network.dtype).removeprefix("torch.")}
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "work.json"
        path.write_text(json.dumps(work | {"batch_size": batch_size, "token_budget": tokens}))
        output = subprocess.check_output(
            [python, "-m", "benchmarks.plain_reading", path], text=True
        )
    return json.loads(output.splitlines()[-1])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cases", nargs="+", choices=[*CASES, STEERING], default=DEFAULT)
    parser.add_argument("--model", default="smollm2-135m", help="a preset of a causal model")
    parser.add_argument("--dtype", choices=("float32", "bfloat16"), default="float32")
    parser.add_argument("--repeats", type=int, default=REPEATS)
    parser.add_argument("--scale", type=float, default=1, help="times each case's number of texts")
    parser.add_argument("--seed", type=int, default=1, help="draws the texts")
    parser.add_argument("--tokens", type=int, default=2500, help="timed for each batch size")
    parser.add_argument("--peers", metavar="PYTHON", help="an interpreter that has the peers")
    options = parser.parse_args()
    rows = []
    try:
        for name in options.cases:
            rows.append({"case, in items/s": name} | measure(name, options))
    finally:
        print_table(rows)


if __name__ == "__main__":
    main()
