"""Do the class means carry the ratings once words and length are regressed out of the vectors?"""

from dataclasses import replace

import numpy as np
from scipy import sparse

from affexp.analyses.caching import cached
from affexp.analyses.geometry.class_means import class_means, pass_bytes
from affexp.analyses.verdicts.effects import TEST_KEYS, Tests, effect_findings, effect_tests
from affexp.analyses.verdicts.shape import shape_tests
from affexp.console import with_progress
from affexp.data.words import TOKENS
from affexp.errors import Undefined
from affexp.numerics.geometry.means import FoldMeans
from affexp.numerics.geometry.outliers import pull_in_outliers
from affexp.numerics.inference.shape import Grams, LayerTest
from affexp.numerics.inference.words import Adjustment, word_adjustment
from affexp.numerics.parallel import side_by_side
from affexp.results import Findings, Omitted, attempt
from affexp.study.stages import Study

VOCABULARY = 2000
# In noise units. Smaller means are what rounding leaves of vectors that the words explain whole.
_NEGLIGIBLE = 1e-4


def analyse(study: Study) -> Findings:
    return effect_findings(study, beyond_words_tests(study), "beyond_words", "{} beyond words")


@cached(*TEST_KEYS)
def beyond_words_tests(study: Study) -> Tests:
    """A layer passes only where the effect is in the vectors themselves too."""
    present, grams = shape_tests(study), attempt(_residual_grams, study)
    if isinstance(grams, Omitted):
        return {norms: dict.fromkeys(effects, grams) for norms, effects in present.items()}
    tests = effect_tests(study, grams)
    for norms, effects in tests.items():
        for name, test in effects.items():
            if isinstance(test, LayerTest) and isinstance(raw := present[norms][name], LayerTest):
                effects[name] = test & raw
    return tests


@cached()
def _residual_grams(study: Study) -> Grams:
    """The Gram matrices of the residuals' class means, in the vectors' own noise units."""
    adjustment, members = _adjustment(study), study.selection.members
    items, ends = np.concatenate(members), np.cumsum([len(some) for some in members])

    def residual(layer: int) -> FoldMeans:
        means, rows = class_means(study, layer), study.readings.layer(layer)[items]
        for one_class in np.split(rows, ends[:-1]) if means.outliers else ():
            pull_in_outliers(one_class)
        left = replace(
            means, means=means.means - adjustment.explained(rows).reshape(means.means.shape)
        )
        if np.abs(left.normalised()).max() < _NEGLIGIBLE:
            return replace(left, means=np.zeros_like(left.means))
        return left

    layers = side_by_side(residual, study.layers, pass_bytes(study))
    # One regression spans all folds, so their residuals are not independent: products across folds
    # would be pushed below 0. The test takes each class's own noise out of the plain ones.
    grams = Grams.of(with_progress("Regressing words out", layers, len(study.layers)))
    return replace(grams, crossed=grams.plain)


@cached(data=lambda study: (study.readings.texts, study.readings.text_tokens, study.selection.key))
def _adjustment(study: Study) -> Adjustment:
    """For the kept items, class by class, and for the mean of each fold and class."""
    readings, selection = study.readings, study.selection
    if readings.texts is None or not any(text.strip() for text in readings.texts):
        raise Undefined("these vectors come without texts. Add `texts` to the features.")
    items = np.concatenate(selection.members)
    counts, words = _word_counts([readings.texts[item] for item in items])
    # Vectors are means over the model's tokens, where those are known.
    tokens = words if readings.text_tokens is None else readings.text_tokens[items].clip(1)
    classes = np.repeat(
        np.arange(len(selection.members)), [len(some) for some in selection.members]
    )
    cells = selection.folds[items] * len(selection.members) + classes
    averages = sparse.csr_array((1 / np.bincount(cells)[cells], (cells, np.arange(len(items)))))
    return word_adjustment(counts, words, tokens, classes, averages)


def _word_counts(texts: list[str]) -> tuple[sparse.csr_array, np.ndarray]:
    """Texts x the commonest words that two texts share, and each text's number of words."""
    from sklearn.feature_extraction.text import CountVectorizer

    counts = sparse.csr_array(CountVectorizer(token_pattern=TOKENS).fit_transform(texts))
    spread = np.bincount(counts.indices)
    common = np.argsort(-spread, kind="stable")[:VOCABULARY]
    return counts[:, common[spread[common] > 1]], counts.sum(axis=1).clip(1)
