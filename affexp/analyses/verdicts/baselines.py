"""The controls' studies: other vectors for the same items, classes and folds."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from affexp.analyses.geometry.distances import accuracies
from affexp.analyses.verdicts.estimates import kept_items
from affexp.cache import content_key
from affexp.cache.code import Code
from affexp.data.corpus import Corpus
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
    source = study.source
    if not isinstance(source, Corpus):
        raise Undefined("ready-made vectors come without texts. Use a dataset of texts.")
    protocol = study.settings.protocol.model_copy(update={"standardize": False})
    control = _on(study, ("tfidf", source.texts), lambda: tfidf_vectors(source.texts))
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
    """The model's most accurate layer, its vectors dealt anew among each fold's kept items."""
    readings, selection = study.readings, study.selection
    layer = study.layers[accuracies(study).mean(axis=1).argmax()]
    # A stream of its own, since the selection draws from the seed too.
    generator = np.random.default_rng([study.settings.seed, 1])
    source, kept = np.arange(len(readings.gold)), kept_items(study)
    for fold in range(selection.fold_count):
        items = kept[selection.folds[kept] == fold]
        source[items] = generator.permutation(items)
    return _on(
        study, ("shuffled", readings.key, layer, source), lambda: readings.layer(layer)[source]
    )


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
