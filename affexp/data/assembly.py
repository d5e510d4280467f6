"""From a source's items to the corpus of a run."""

from dataclasses import replace

import numpy as np

from affexp.data.cells import NUMBER, left_out, listing
from affexp.data.corpus import NO_ANSWER, Corpus
from affexp.data.groups import text_copies, user_groups
from affexp.data.items import Items
from affexp.data.labelling import Labelling, Naming, capped, label_items, number_advice
from affexp.data.masking import MASK, mask
from affexp.data.ratings import check_ratings
from affexp.data.section import key
from affexp.errors import AffexpError
from affexp.settings.schema import DatasetSettings


def make_corpus(items: Items, dataset: DatasetSettings) -> Corpus:
    """The items that stay once their labels are named, merged and capped, with their groups."""
    if items.labels is None:
        labelling = _without_labels(items, dataset)
    else:
        labelling = _with_labels(items, items.labels, dataset)
    kept, notices = labelling.kept, items.notices + labelling.notices
    texts = tuple(items.texts[item] for item in kept)
    ratings = {name: values[kept] for name, values in items.ratings.items()}
    check_ratings(ratings)
    for name, values in ratings.items():
        if gaps := np.isnan(values).sum():
            notices += (f"{gaps:,} of {len(kept):,} texts have no rating for {name}.",)
    groups = None
    if items.groups is not None:
        cells = [items.groups.values[item] for item in kept]
        groups, remarks = user_groups(cells, text_copies(texts), items.groups.source)
        notices += remarks
    origins = items.origins.take(kept)
    corpus = Corpus(texts, labelling.labels, labelling.gold, notices, origins, groups, ratings)
    return _masked(corpus, labelling.words) if dataset.mask_emotion_words else corpus


def _masked(corpus: Corpus, words: tuple[str, ...]) -> Corpus:
    texts = mask(corpus.texts, words)
    changed = sum(new != old for new, old in zip(texts, corpus.texts, strict=True))
    notice = (
        f"{key('mask_emotion_words')} changed {changed:,} of {len(texts):,} texts: the labels' "
        f"words and their forms now read {MASK}."
    )
    notices = (*corpus.notices, notice)
    return replace(corpus, texts=texts, unmasked=corpus.texts, masked_words=words, notices=notices)


def _with_labels(items: Items, written: tuple[str, ...], dataset: DatasetSettings) -> Labelling:
    without = f" To read the ratings of all rows and no labels, set '{key('label_columns')}=[]'."
    try:
        labelling = label_items(written, dataset, items.place)
        numbers = list(filter(NUMBER.fullmatch, labelling.labels))
        if len(numbers) > 1 and not dataset.label_names:
            raise AffexpError(
                f"The labels include numbers ({listing(numbers)}), and the model is asked for "
                f"words. {number_advice(numbers)}"
            )
    except AffexpError as error:
        raise AffexpError(f"{error}{without * bool(items.ratings)}") from None
    if items.ratings and labelling.unlabelled:
        return labelling.noting(f"Rows that were left out count for no rating either.{without}")
    return labelling


def _without_labels(items: Items, dataset: DatasetSettings) -> Labelling:
    """The items that have some rating. `max_per_class` caps them as one class."""
    for name in ("label_names", "label_map", "mask_emotion_words"):
        if getattr(dataset, name):
            raise AffexpError(
                f"{key(name)} needs labels, but this corpus has only ratings. Remove it."
            )
    check_ratings(items.ratings)
    unrated = np.isnan(list(items.ratings.values())).all(axis=0)
    kept, notices = capped(np.where(unrated, NO_ANSWER, 0), dataset)
    if unrated.any():
        first = items.place(int(unrated.argmax()))
        notices = (left_out(unrated.sum(), "with no rating", first), *notices)
    return Labelling(kept, (), np.full(len(kept), NO_ANSWER), notices, Naming.of(dataset))
