"""The controls' studies: other vectors for the same items, classes and folds."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from affexp.analyses.geometry.separability import separability
from affexp.cache import content_key
from affexp.cache.code import Code
from affexp.data.words import TOKENS
from affexp.errors import Undefined
from affexp.study.stages import Study

_CODE = Code(__file__)
VOCABULARY = 4096
# Rows of length 1 need a weaker penalty than standardised activations do.
TFIDF_C = 25.0


def tfidf(study: Study) -> Study:
    """The study of TF-IDF vectors.

    They are not standardised, which would give a word seen twice the weight of a common one.
    """
    texts = study.readings.texts
    if texts is None:
        raise Undefined("these vectors come without texts. Add `texts` to the features.")
    protocol = study.settings.protocol.model_copy(update={"standardize": False})
    control = _on(study, ("tfidf", texts), lambda: tfidf_vectors(texts))
    settings = control.settings.model_copy(update={"protocol": protocol})
    return replace(control, settings=settings).with_analysis(probe_c=TFIDF_C)


def embeddings(study: Study) -> Study:
    readings = study.readings
    if readings.embeddings is None:
        raise Undefined("ready-made vectors come without input embeddings. Use a dataset of texts.")
    return _on(study, ("embeddings", readings.key), readings.embeddings)


def length(study: Study) -> Study:
    tokens = study.readings.text_tokens
    if tokens is None:
        raise Undefined("ready-made vectors come without text lengths. Use a dataset of texts.")
    return _on(study, ("length", tokens), lambda: np.log1p(tokens, dtype=np.float32)[:, None])


def shuffled(study: Study) -> Study:
    """The model's most accurate layer, with the labels shuffled before any item is selected.

    Under `analysis.items=correct`, it so shows what the selection alone produces.
    """
    readings, layer = study.readings, separability(study).peak_layer
    # A stream of its own, since the selection draws from the seed too.
    gold = np.random.default_rng([study.settings.seed, 1]).permutation(readings.gold)
    relabelled = study.on(replace(readings, gold=gold))
    control = _on(relabelled, ("layer", readings.key, layer), lambda: readings.layer(layer))
    control.selection  # noqa: B018
    return control


def tfidf_vectors(texts: tuple[str, ...]) -> np.ndarray:
    """Texts x the commonest tokens, fitted on the texts alone."""
    from sklearn.feature_extraction.text import TfidfVectorizer

    vectorizer = TfidfVectorizer(
        token_pattern=TOKENS, max_features=VOCABULARY, sublinear_tf=True, dtype=np.float32
    )
    return vectorizer.fit_transform(texts).toarray()


def _on(study: Study, identity: tuple[object, ...], vectors: Callable[[], np.ndarray]) -> Study:
    readings = replace(
        study.readings, key=content_key(_CODE.key, identity), depth=1, layer=lambda _: vectors()
    )
    return study.on(readings).with_analysis(layers="all")
