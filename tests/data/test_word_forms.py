import pytest

from affexp.data.word_forms import match_labels


@pytest.mark.parametrize(
    ("ours", "theirs", "matched"),
    [
        (["sadness", "joy", "awe"], ["JOY", "Sad", "calm"], {"sadness": "Sad", "joy": "JOY"}),
        (["sad", "sadness"], ["sadness"], {"sadness": "sadness"}),
        (["fear"], ["afraid", "fearful"], {}),
        (["hope", "spaß"], ["hopeless", "SPASS"], {"spaß": "SPASS"}),
    ],
)
def test_labels_match_one_to_one_from_either_side(ours, theirs, matched):
    assert match_labels(ours, theirs) == matched
    assert match_labels(theirs, ours) == {other: label for label, other in matched.items()}
