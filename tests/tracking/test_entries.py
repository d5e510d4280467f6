from hypothesis import given
from hypothesis import strategies as st
from mlflow.utils.validation import _validate_metric_name

from affexp.tracking.entries import clean_name


@given(st.text(max_size=300) | st.text("./ @[+a", max_size=6))
def test_mlflow_accepts_every_cleaned_name(name):
    _validate_metric_name(clean_name(name))


def test_good_names_are_kept_and_bad_ones_stay_apart():
    assert clean_name("alignment/nrc_vad/best_p") == "alignment/nrc_vad/best_p"
    assert len({clean_name(name) for name in ("a@b", "a[b", "a+b", "a_b")}) == 4
