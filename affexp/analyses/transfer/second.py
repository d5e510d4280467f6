"""The second corpus, and what it shares with the run's own."""

from contextlib import suppress
from dataclasses import dataclass

import numpy as np
import pandas as pd

from affexp.analyses.ratings.fits import LEAST_ITEMS
from affexp.analyses.ratings.names import find_rating
from affexp.cache import Cache
from affexp.data.cells import NUMBER, letters, listing
from affexp.data.corpus import NO_ANSWER, Corpus, FeatureSet
from affexp.data.sources import load_source
from affexp.data.word_forms import match_labels
from affexp.errors import AffexpError
from affexp.settings import DatasetSettings
from affexp.study.activations import Activations
from affexp.study.extraction import Extraction
from affexp.study.stages import Study

# A label or a rating needs texts of so many groups, where copies of a text are one.
LEAST_GROUPS = 5


@dataclass(frozen=True, eq=False)
class Second:
    """The second corpus as it is read, whatever `transfer.label_map` says.

    `gold` indexes the run's own labels, or is NO_ANSWER. `words` gives the second corpus's word
    for each shared label, and `ratings` its values under the run's own names. Items that are
    dropped, or among the `overlap` that occur in both corpora, have neither a label nor a rating.
    """

    source: Corpus | FeatureSet | Activations
    gold: np.ndarray
    words: dict[str, str]
    ratings: dict[str, np.ndarray]
    overlap: int
    unshared: tuple[str, ...]


def second_corpus(study: Study) -> Second:
    """What the `transfer` keys name. Loads no model, and refuses a corpus that shares nothing."""
    settings = study.settings.transfer
    if settings.name == "file" and not settings.path:
        raise AffexpError(
            "analysis=transfer needs a second corpus: set transfer.path=other.csv, or name a "
            "built-in one, as in transfer.name=goemotions."
        )
    if (settings.name in ("features", "eeg")) != isinstance(study.source, FeatureSet):
        raise AffexpError(
            "Transfer needs texts on both sides, or ready-made vectors on both. For vectors, set "
            "dataset=features and transfer.name=features."
        )
    own_columns = study.settings.dataset.rating_columns
    if own_columns and settings.rating_columns is None:
        inherited = settings.model_copy(update={"rating_columns": own_columns})
        with suppress(AffexpError):
            return share(study, *_load(inherited))
    return share(study, *_load(settings))


def share(study: Study, source: Corpus | FeatureSet | Activations, names: np.ndarray) -> Second:
    """What `source` shares with the study. `names` holds each item's label, or None to drop it."""
    own, dropped = study.source, pd.isna(names)
    overlap = _in_both(own, source) & ~dropped
    kept = ~dropped & ~overlap
    spans = pd.Series(source.groups[kept]).groupby(names[kept]).nunique()
    theirs = [name for name in spans.index[spans >= LEAST_GROUPS] if name]
    words = match_labels(own.labels, theirs)
    index = {word: own.labels.index(label) for label, word in words.items()}
    gold = np.where(kept, [index.get(name, NO_ANSWER) for name in names], NO_ANSWER)
    rated = {} if isinstance(source, FeatureSet) else source.ratings
    ratings = {}
    for name in study.rated:
        if column := find_rating(name, rated):
            known = kept & ~np.isnan(rated[column])
            enough = known.sum() >= LEAST_ITEMS and len(set(source.groups[known])) >= LEAST_GROUPS
            if enough and np.ptp(rated[column][known]):
                ratings[name] = np.where(known, rated[column], np.nan)
    if len(words) < 2 and not ratings:
        raise AffexpError(
            f"The corpora share no two labels and no rating. {overlap.sum():,} of the second's "
            f"{len(names):,} texts are left out, as they occur in both. A label then needs "
            f"{LEAST_GROUPS} texts of different groups, and a rating {LEAST_ITEMS}. The run has: "
            f"{listing([*own.labels, *study.rated], 60)}. The second corpus has: "
            f"{listing([*theirs, *rated], 60) or 'nothing'}. Rename its labels with "
            "transfer.label_map, or name its ratings in transfer.rating_columns."
        )
    unshared = tuple(name for name in spans.index if name and name not in index)
    return Second(source, gold, words, ratings, int(overlap.sum()), unshared)


def read_second(study: Study, second: Second) -> Activations:
    """Its vectors, read under the run's own prompt unless they are cached."""
    source = second.source
    if isinstance(source, Corpus) and study.prompted is not None:
        return Extraction(study.prompted, source, Cache()).readings()
    return Activations.of(source) if isinstance(source, FeatureSet) else source  # type: ignore[return-value]


def _load(settings: DatasetSettings) -> tuple[Corpus | FeatureSet, np.ndarray]:
    """The corpus without its label map, so that no map changes what is read; and mapped labels."""
    if not settings.label_map or settings.name in ("features", "eeg"):
        source = load_source(settings, "transfer")
        return source, _names(source)
    mapped = load_source(settings.model_copy(update={"max_per_class": None}), "transfer")
    # Numbers are refused as labels, so each stands for a word of its own.
    numbers = {old: f"label {old}" for old in settings.label_map if NUMBER.fullmatch(old)}
    source = load_source(settings.model_copy(update={"label_map": numbers}), "transfer")
    names = dict(zip(_places(mapped), _names(mapped), strict=True))
    return source, np.array([names.get(place) for place in _places(source)], object)


def _names(source: Corpus | FeatureSet) -> np.ndarray:
    return np.array([*source.labels, ""], object)[source.gold]


def _places(source: Corpus | FeatureSet) -> list[tuple[str, int]]:
    origins = source.origins
    assert origins is not None, "every corpus that is loaded knows its rows"
    files = [""] * len(origins.rows) if origins.files is None else origins.files
    return list(zip(files, origins.rows.tolist(), strict=True))


def _in_both(
    own: Corpus | FeatureSet | Activations, second: Corpus | FeatureSet | Activations
) -> np.ndarray:
    """The mask of the second's texts that the first has, whatever their case and punctuation.

    A text is the same one with its emotion words masked, too.
    """
    found = np.zeros(len(second.gold), bool)
    seen = {letters(text) for texts in _versions(own) for text in texts}
    for texts in _versions(second):
        found |= [letters(text) in seen for text in texts]
    return found


def _versions(source: Corpus | FeatureSet | Activations) -> list[tuple[str, ...]]:
    unmasked = source.unmasked if isinstance(source, Corpus) else None
    return [texts for texts in (source.texts, unmasked) if texts]
