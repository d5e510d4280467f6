"""Reading speed beside plain transformers loops, on GoEmotions texts. No model load is timed."""

import argparse
import json
import subprocess
import tempfile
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
from affexp.lm.reader import Reader
from affexp.settings import make_settings
from affexp.study.stages import Study
from benchmarks.plain_reading import batched, rate, two_passes
from benchmarks.timing import print_table, seconds

SEVEN = ("anger", "disgust", "fear", "joy", "neutral", "sadness", "surprise")
# Thirteen comments make about 200 tokens.
COMMENTS_PER_TEXT = {"short": 1, "long": 13}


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


def measure(
    model: str, length: str, label_count: int, options: argparse.Namespace
) -> dict[str, Any]:
    corpus = sample_corpus(length, label_count, options.comments)
    settings = make_settings(model=model, protocol=options.protocol)
    with tempfile.TemporaryDirectory() as folder:
        study = Study(settings, corpus, cache=Cache(Path(folder)))
        assert study.prompted is not None
        reader = study.prompted.reader()
        ours = len(corpus.texts) / seconds(lambda: study.readings)[0]
        prompts = [reader.prompter.prompt(text) for text in corpus.texts]
        spans = [prompt.pooled(settings.protocol.pooling) for prompt in prompts]
        items = [(p.ids, span.start, span.stop) for p, span in zip(prompts, spans, strict=True)]
        network = reader.task.model.network
        theirs = batched(network, items[:1])[0, 0, 0].numpy()
        assert np.linalg.norm(theirs - study.readings.layer(0)[0]) < 0.05 * np.linalg.norm(theirs)

    single = rate(partial(two_passes, network), items, 1, options.tokens // 2)
    row = {"model": model, "texts": length, "labels": label_count, "affexp, items/s": ours}
    row |= {"one at a time": single, "x one at a time": ours / single}
    if options.protocol == "paper":
        return row
    rates = {
        size: rate(partial(batched, network), items, size, options.tokens)
        for size in options.batch_sizes
    }
    best = max(rates, key=rates.__getitem__)
    own_tokens = np.mean([packed_length(reader.task, p, p.text.start) for p in prompts])
    row |= {"batched": rates[best], "best batch": best, "x batched": ours / rates[best]}
    row["tokens saved, x"] = float(np.mean([len(p.ids) for p in prompts]) / own_tokens)
    row["share of limit"] = ours / product_limit(reader, float(own_tokens))
    if options.peers:
        work = {"model": settings.model.name, "dtype": study.prompted.dtype, "items": items}
        work |= {"device": str(network.device), "batch_size": best, "token_budget": options.tokens}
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
