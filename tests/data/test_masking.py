import numpy as np
import pandas as pd
import pytest

from affexp.data.masking import mask
from affexp.data.sources import from_arrays, from_frame
from affexp.errors import AffexpError
from tests.support.sources import section


@pytest.mark.parametrize(
    ("label", "hidden", "kept"),
    [
        ("love", "love LOVES Loved loving lovely lovable loooove", "glove clover loveless unloved"),
        ("sadness", "sad sadly sadder saddest saddened", "saddle sadist crusade"),
        ("anger", "angry angrier angrily angers", "danger angel"),
        ("annoyance", "annoy annoying annoyingly annoyances", "announce"),
        ("surprised", "surprise surprises surprisingly", "surplus"),
        ("caring", "care cares cared", "car cars career careful carefully"),
        ("fear", "afraid fearfully feared fearsome", "fearless feat"),
        ("gratitude", "grateful gratefully", "grated thanks"),
        ("optimism", "optimist optimistically", "optimize"),
        ("scared", "scare scary scariest", "scar scars"),
        ("overwhelmed", "overwhelm overwhelmingly", "over"),
        ("kızgın", "KIZGIN Kızgın", "kız"),
        ("spaß", "Spaß SPASS", "Spatz"),
    ],
)
def test_forms_are_hidden_and_other_words_are_not(label, hidden, kept):
    assert mask([f"{hidden} {kept}"], [label]) == ("___ " * len(hidden.split()) + kept,)


def test_punctuation_phrases_and_scripts_without_spaces():
    words = ["joy", "quiet pride", "no_emotion", "悲伤", "3"]
    masked = {
        "#Joy! _joy_ joy's": "#___! _____ ___'s",
        "Quiet-pride, no emotion: a quiet, proud no 3": "___, ___: a quiet, ___ no 3",
        "no joy emotion": "no ___ emotion",
        "我很悲伤了": "我很___了",
    }
    assert mask(masked, words) == mask(masked.values(), words) == tuple(masked.values())


@pytest.mark.parametrize("group_column", [None, "writer"])
def test_masking_changes_the_texts_and_nothing_else(group_column):
    frame = pd.DataFrame(
        {
            "text": ["So annoying", "So joyful", "A bus", "so annoying", "No joy, just anger"],
            "label": ["annoyance", "joy", "joy", "anger", "anger"],
            "writer": [*"abcde"],
        }
    )
    keys = {"label_map": {"annoyance": "anger"}, "group_column": group_column}
    plain, masked = (
        from_frame(frame, section("dataset", mask_emotion_words=hide, **keys))
        for hide in (False, True)
    )
    assert masked.texts == ("So ___", "So ___", "A bus", "so ___", "No ___, just ___")
    assert (plain.masked_words, masked.masked_words) == ((), ("anger", "annoyance", "joy"))
    assert "changed 4 of 5 texts" in masked.notices[-1]
    assert list(masked.groups) == list(plain.groups)
    assert masked.groups[3] == masked.groups[0] != masked.groups[1]
    assert list(masked.gold) == list(plain.gold)


def test_masking_needs_texts_and_labels():
    frame = pd.DataFrame({"text": ["a", "b"], "v": [1, 2]})
    with pytest.raises(AffexpError, match="mask_emotion_words needs labels"):
        from_frame(frame, section("dataset", mask_emotion_words=True, rating_columns="v"))
    with pytest.raises(AffexpError, match="vectors that are already made"):
        from_arrays(np.eye(2), ["a", "b"], None, section("dataset", mask_emotion_words=True))
