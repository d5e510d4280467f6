"""The bundled stories have the design that the docs claim."""

import re

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from affexp.data.masking import mask
from affexp.data.norms import load_norms
from affexp.data.unlabelled import neutral_texts
from affexp.data.word_forms import listed_forms
from tests.support.sources import load, section


@pytest.fixture(scope="module")
def corpus():
    return load("stories")


@pytest.fixture(scope="module")
def stories(corpus):
    frame = corpus.origins.other_columns()
    frame = frame.assign(text=corpus.texts, label=np.array(corpus.labels)[corpus.gold])
    return frame.assign(words=frame["text"].str.split().map(len))


def test_every_emotion_meets_every_topic_once(corpus, stories):
    counts = pd.crosstab(stories["label"], stories["topic"])
    assert counts.shape == (36, 24)
    assert (counts == 1).all(axis=None)
    assert list(corpus.user_groups) == list(pd.factorize(stories["topic"])[0])
    assert all(word in corpus.notices[0] for word in ("model-written", "model-labelled"))


def test_stories_are_distinct_and_of_80_to_130_words(stories):
    assert stories["words"].between(80, 130).all()
    assert stories["text"].str.lower().str[:60].is_unique


def test_no_story_names_its_emotion(stories):
    for label, texts in stories.groupby("label")["text"]:
        assert mask(texts, [label]) == tuple(texts)
        # This finds what masking leaves, too: opposites and compounds.
        forms = "|".join(form for form in listed_forms(label) if len(form) > 4) or rf"\b{label}\b"
        assert [text for text in texts if re.search(forms, text, re.IGNORECASE)] == []


def test_valence_and_arousal_can_be_told_apart(corpus):
    [glasgow] = load_norms(section("norms", primary="glasgow"), corpus.labels)[:1]
    valence, arousal = np.array(list(glasgow.on(("valence", "arousal")).values())).T
    assert len(valence) == len(corpus.labels)
    assert abs(np.corrcoef(valence, arousal)[0, 1]) < 0.3
    # Both scales run from 1 to 9.
    quadrants = pd.crosstab(valence > 5, arousal > 5)
    assert quadrants.shape == (2, 2)
    assert quadrants.min(axis=None) >= 4


def test_length_does_not_follow_the_emotion(stories):
    # Within topics, where the lengths vary least, and so the test is sharpest.
    words = stories["words"] - stories.groupby("topic")["words"].transform("mean")
    by_emotion = [some for _, some in words.groupby(stories["label"])]
    assert stats.f_oneway(*by_emotion).pvalue > 0.05
    assert max(abs(some.mean()) for some in by_emotion) < 0.5


def test_person_does_not_follow_the_emotion(stories):
    narration = stories["text"].str.replace(r'"[^"]*"|“[^”]*”', "", regex=True)
    first = narration.str.contains(r"\b(?:I|[Mm]y|[Ww]e)\b")
    assert 0.2 < first.mean() < 0.8
    assert stats.chi2_contingency(pd.crosstab(stories["label"], first)).pvalue > 0.05


def test_the_neutral_texts_name_no_emotion(corpus):
    texts = neutral_texts(None)
    assert len(set(texts)) == len(texts) >= 100
    assert mask(texts, corpus.labels) == texts
