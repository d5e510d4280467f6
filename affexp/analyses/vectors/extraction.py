"""Build the vectors of every analysed layer, and measure the corpus's tokens along them."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import zip_longest
from typing import TYPE_CHECKING

import numpy as np

from affexp.analyses.caching import cached
from affexp.data.unlabelled import neutral_texts
from affexp.errors import AffexpError, Undefined
from affexp.numerics.vectors.contrasts import contrasts, leading_components, means_of, unit_rows
from affexp.study.prompted import PromptedModel
from affexp.study.stages import Study, resolve_layers

if TYPE_CHECKING:
    from affexp.lm.tokenwise import TokenReader

# The least number of the corpus's texts whose tokens give the traces their scale.
SCALE_TEXTS = 64


@dataclass(frozen=True, eq=False)
class TokenScale:
    """The `mean` and `deviation` of the tokens' projections on each unit vector, layers x labels.

    `norms` holds each layer's median norm of the residual stream.
    """

    mean: np.ndarray
    deviation: np.ndarray
    norms: np.ndarray


def main_layer(chosen: str | int, layers: Sequence[int], depth: int) -> int:
    """The layer of `vectors.layer`: by default, the analysed one nearest to two thirds down."""
    if isinstance(chosen, str):
        return min(layers, key=lambda layer: abs(layer - 2 * depth // 3))
    [layer] = resolve_layers("vectors.layer", chosen, depth)
    if layer not in layers:
        raise AffexpError(f"vectors.layer={chosen} is not analysed. Add it to analysis.layers.")
    return layer


def layer_of(study: Study) -> int:
    return main_layer(study.settings.vectors.layer, study.layers, study.readings.depth)


def model_of(study: Study) -> PromptedModel:
    """Raises Undefined for ready-made vectors."""
    if study.prompted is None:
        raise Undefined("ready-made vectors come without a model. Use a dataset of texts.")
    return study.prompted


def writer_of(study: Study) -> PromptedModel:
    """Raises Undefined unless the vectors lie in the stream that the model writes from."""
    prompted = model_of(study)
    if prompted.checkpoint.kind != "causal":
        raise Undefined(
            "these vectors lie in an encoder, which predicts no next token. Use a causal model."
        )
    return prompted


def vectors_key(study: Study) -> object:
    """All that decides the vectors. Their own last bits depend on the machine."""
    return study.readings.key, study.selection.key, study.layers, neutral_key(study)


def neutral_components(study: Study) -> Sequence[np.ndarray | None]:
    """For each analysed layer, the axes to project out, or None."""
    return _components(study) if neutral_key(study) else [None] * len(study.layers)


@cached(data=vectors_key)
def emotion_vectors(study: Study) -> np.ndarray:
    """Layers x kept classes x width, in the activations' own units."""
    layers = zip(study.layers, neutral_components(study), strict=True)
    members = study.selection.members
    found = [contrasts(means_of(study.readings.layer(n), members), axes) for n, axes in layers]
    return np.array(found, np.float32)


@cached(data=vectors_key)
def token_scale(study: Study) -> TokenScale:
    """From a seeded sample with equally many texts of each class."""
    members, texts = study.selection.members, study.readings.texts or ()
    rounds = list(zip_longest(*members))[: -(-SCALE_TEXTS // len(members))]
    sample = [texts[item] for items in rounds for item in items if item is not None]
    reader, sequences, counted = _text_tokens(study, sample)
    units = unit_rows(emotion_vectors(study))
    products, norms = (
        np.concatenate([one[:, places] for one, places in zip(part, counted, strict=True)], axis=1)
        for part in reader.projections(sequences, units, "Scaling the traces")
    )
    deviation = products.std(axis=1, dtype=np.float64)
    return TokenScale(
        products.mean(axis=1, dtype=np.float64),
        np.where(deviation > 0, deviation, 1),
        np.median(norms, axis=1),
    )


def neutral_key(study: Study) -> tuple[object, ...]:
    """Empty where nothing is projected out."""
    settings = study.settings.vectors
    if study.prompted is None or not settings.neutral_variance:
        return ()
    return study.prompted.key, neutral_texts(settings.neutral), settings.neutral_variance


@cached(data=lambda study: (neutral_key(study), study.layers))
def _components(study: Study) -> list[np.ndarray]:
    settings = study.settings.vectors
    reader, sequences, counted = _text_tokens(study, neutral_texts(settings.neutral))
    scatters = reader.scatters(sequences, counted, "Reading neutral texts")
    return [leading_components(scatter, settings.neutral_variance) for scatter in scatters]


def _text_tokens(
    study: Study, texts: Sequence[str]
) -> tuple["TokenReader", list[list[int]], list[range]]:
    """A reader, the texts' prompts up to where they matter, and the places of the texts' tokens.

    The first place never counts, since a causal model's activation there is huge.
    """
    from affexp.lm.tokenwise import TokenReader

    prompted = model_of(study)
    prompts = list(map(prompted.reader().prompter.prompt, texts))
    causal = prompted.checkpoint.kind == "causal"
    return (
        TokenReader(prompted.load(), study.settings.protocol.site, study.layers),
        [one.ids[: one.text.stop] if causal else one.ids for one in prompts],
        [range(max(one.text.start, causal), one.text.stop) for one in prompts],
    )
