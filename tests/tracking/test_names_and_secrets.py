import pytest
from hypothesis import given
from hypothesis import strategies as st
from mlflow.utils.validation import _validate_metric_name

from affexp.tracking.entries import clean_name
from affexp.tracking.secrets import redact


@given(st.text(max_size=300) | st.text("./ @[+a", max_size=6))
def test_mlflow_accepts_every_cleaned_name(name):
    _validate_metric_name(clean_name(name))


def test_good_names_are_kept_and_bad_ones_stay_apart():
    assert clean_name("alignment/nrc_vad/best_p") == "alignment/nrc_vad/best_p"
    assert len({clean_name(name) for name in ("a@b", "a[b", "a+b", "a_b")}) == 4


@pytest.mark.parametrize(
    ("text", "masked"),
    [
        ("http://ada:hunter2@127.0.0.1:5000/api", "http://***@127.0.0.1:5000/api"),
        ("postgresql://ada:a/b@c@db/runs failed", "postgresql://***@db/runs failed"),
        ("https://hunter2@hub/x", "https://***@hub/x"),
        ("https://hub/x?v=1&access_token=hunter2&y=2", "https://hub/x?v=1&access_token=***&y=2"),
        ("sent hf_0123456789 to it", "sent *** to it"),
        ("https://hub/x, ada@hub, disabled", "https://hub/x, ada@hub, disabled"),
    ],
)
def test_secrets_are_masked_and_other_text_is_not(text, masked, monkeypatch):
    monkeypatch.setenv("HF_TOKEN", "hf_0123456789")
    monkeypatch.setenv("TOKENIZERS_PARALLELISM", "disabled")
    assert redact({"key": [text, (text, 3)]}) == {"key": [masked, (masked, 3)]}
