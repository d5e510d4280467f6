from dataclasses import replace

import numpy as np
import pytest
from safetensors.numpy import load
from sklearn.feature_extraction.text import TfidfVectorizer

from affexp.analyses.uncertainty import confidence
from affexp.analyses.uncertainty.cross_fitting import cross_fit, observe_corpus
from affexp.analyses.uncertainty.own_texts import NEW, OwnTexts
from affexp.analyses.uncertainty.predictor import STEM
from affexp.analyses.uncertainty.terms import term_frequencies, vocabulary
from affexp.study.scores import LabelScores
from tests.support.answers import with_texts
from tests.support.worlds import plane_study


def saved(texts=None, **sections):
    study = with_texts(plane_study(classes=3, items=40, layers=2, errors=0.5, **sections))
    readings = study.readings
    raw = np.eye(3)[readings.answers] + np.random.default_rng(0).random((120, 3))
    scores = LabelScores(raw, np.zeros(120, int), np.zeros((1, 3)))
    changed = (*(texts or ()), *readings.texts[len(texts or ()) :])
    study = study.on(replace(readings, scores=scores, texts=changed))
    return confidence.evaluate(study, cross_fit(study, observe_corpus(study))).files[STEM]


def test_the_file_holds_no_string_and_not_even_the_hash_of_a_rare_term():
    rare = [f"Zyxqwvb {word}" for word in ("called", "left", "sang", "paid")] * 3
    common = [f"Kjhgfdm {word}" for word in ("came", "ran", "sat", "won", "ate")]
    content = saved([*rare, *common])
    assert not [word for word in (b"zyxq", b"kjhg", b"unclear") if word in content.lower()]
    stored = np.concatenate([one.ravel() for one in load(content).values()])
    assert not np.isin(term_frequencies(["Zyxqwvb"]).indices, stored).any()
    assert np.isin(term_frequencies(["Kjhgfdm"]).indices, stored).all()


def test_with_one_split_the_training_texts_have_held_out_results_too():
    once, always = (load(saved(protocol={"cross_validate": flag})) for flag in (False, True))
    assert once["own.results"].shape == (120, 3)
    np.testing.assert_allclose(once["own.results"], always["own.results"])


def test_a_text_finds_itself_before_a_copy():
    own = OwnTexts.of(["so sad", "Wow", "WOW"], np.zeros(3), np.zeros((3, 3)))
    assert list(own.find(["WOW", "wow", " So\tsad", "so sad!"])) == [2, 1, 0, NEW]


def test_the_hashes_that_saved_predictors_hold_have_not_changed():
    hashes = term_frequencies(["Oh 愛!"]).indices
    assert (len(hashes), hashes.sum(dtype=int)) == (7, 2288787086)


def test_the_vectors_weigh_words_as_scikit_learns_tfidf_does():
    texts = ["sad sad sad day", "sad news", "good day", "good sad"]
    frequencies = term_frequencies(texts)
    known = vocabulary(frequencies, 2)
    found = known.vectors(frequencies).toarray()[0]
    expected = TfidfVectorizer(sublinear_tf=True, vocabulary=["sad", "day"]).fit_transform(texts)
    words = [term_frequencies([word]).indices.min() for word in ("sad", "day")]
    sad, day = found[np.searchsorted(known.hashes, words)]
    assert sad / day == pytest.approx(expected[0, 0] / expected[0, 1])
    assert known.vectors(term_frequencies(["unheard"])).nnz == 0
