import pytest

from affexp.data.label_keys import refuse_mistyped
from affexp.data.norms import load_norms
from affexp.errors import AffexpError
from affexp.settings import make_settings
from tests.support.sources import section

LABELS = ["anger", "disapproval", "joy", "sad", "temor"]


@pytest.mark.parametrize(
    ("key", "meant"), [("Angr", "anger"), ("jyo", "joy"), ("joi", "joy"), ("sadness", "sad")]
)
def test_a_slip_is_refused_with_the_near_label(key, meant):
    with pytest.raises(AffexpError, match=f"norms.words names '{key}'.*Did you mean '{meant}'"):
        load_norms(section("norms", words={key: "fear"}), LABELS)


def test_a_table_may_serve_other_corpora_too():
    spanish = make_settings(prompt="spanish").prompt.label_words
    for keys in (spanish, ["JOY", "approval", "amor", "sad", "sadness"]):
        refuse_mistyped("prompt.label_words", keys, LABELS)
    with pytest.raises(AffexpError, match="Did you mean 'anger'"):
        refuse_mistyped("prompt.label_words", [*spanish, "angre"], LABELS)
