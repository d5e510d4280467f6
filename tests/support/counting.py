"""A stand-in for the reader, whose output follows from the text alone, and which counts texts."""

import random
from dataclasses import dataclass, field

import numpy as np

from affexp.cache import Cache, content_key
from affexp.data.corpus import Corpus
from affexp.lm.reader import BatchOutput
from affexp.settings import make_settings
from affexp.study.extraction import Extraction
from affexp.study.prompted import PromptedModel
from affexp.study.shards import to_half

DEPTH, WIDTH, LABELS = 3, 5, ("anger", "joy")


def texts_of(numbers):
    return [f"text {number}" for number in numbers]


def values(texts, name, width=WIDTH):
    """Numbers that 16 bits hold exactly, drawn for each text."""
    draws = [random.Random(f"{name} {text}") for text in texts]
    return np.array([[one.randint(-999, 999) for _ in range(width)] for one in draws], np.float32)


def output_of(texts, layers=DEPTH):
    return BatchOutput(
        features=np.stack([values(texts, layer) for layer in range(layers)]),
        embeddings=values(texts, "embeddings"),
        scores=values(texts, "scores", len(LABELS)),
        generated=np.array([len(text) % 2 for text in texts]),
        written=[text.upper() for text in texts],
        text_tokens=np.array([len(text) for text in texts]),
        truncated=np.array([text.endswith("7") for text in texts]),
    )


@dataclass
class CountingReader:
    prompted: PromptedModel
    layers: int
    seen: list
    depth: int = DEPTH

    @property
    def shape(self):
        return self.layers, WIDTH

    def render(self, text):
        return f"<s>{text.join(self.prompted.question.around(text))}</s>"

    def read(self, texts, *_):
        self.seen.extend(texts)
        return output_of(texts, self.layers)


@dataclass
class Counting:
    """Makes extractions of a model's folder that use the stand-in. `seen` lists what it read."""

    folder: str
    seen: list = field(default_factory=list)

    def extraction(self, texts, cache=None, dtype="float32", **sections):
        settings = make_settings(model={"name": self.folder, "dtype": dtype}, **sections)
        prompted = PromptedModel(settings, LABELS, cache := cache or Cache())
        prompted.reader = lambda need: CountingReader(prompted, need(DEPTH), self.seen)
        return Extraction(prompted, Corpus(tuple(texts), LABELS, np.arange(len(texts)) % 2), cache)

    def read(self, texts, **options):
        """The activations, and the texts that were read for them."""
        self.seen.clear()
        return self.extraction(texts, **options).readings(), list(self.seen)

    def store_as_released(self, texts, output=None, dtype="float32", key=None):
        """Write an entry of format 1, as 0.1.0 did."""
        prompted = self.extraction(texts, dtype=dtype)._prompted
        entry = Cache().entry("readings", content_key(key or prompted.key, texts))
        entry.describe(f"{self.folder}, {len(texts)} texts")
        output = output or output_of(texts)
        for index, start in enumerate(range(0, len(texts), 1024)):
            rows = slice(start, start + 1024)
            prompt = CountingReader(prompted, DEPTH, []).render(texts[start])
            names = ("embeddings", "scores", "generated", "text_tokens", "truncated")
            arrays = {name: getattr(output, name)[rows] for name in names}
            arrays |= {f"layer-{n}": layer[rows] for n, layer in enumerate(output.features)}
            if dtype != "float32":
                for name in ("embeddings", *(f"layer-{n}" for n in range(DEPTH))):
                    arrays[name], arrays[f"{name}.exponent"] = to_half(arrays[name])
            arrays |= {"depth": np.array(DEPTH), "prompt": np.frombuffer(prompt.encode(), np.uint8)}
            entry.write(f"shard-{index:05d}", arrays)
        return entry


def assert_belongs(found, texts):
    """Every item has its own text's reading."""
    expected = output_of(texts)
    for layer in range(DEPTH):
        np.testing.assert_array_equal(found.layer(layer), expected.features[layer], strict=True)
    np.testing.assert_array_equal(found.embeddings(), expected.embeddings)
    np.testing.assert_array_equal(found.text_tokens, expected.text_tokens)
    if found.scores:
        np.testing.assert_array_equal(found.scores.raw, expected.scores)
