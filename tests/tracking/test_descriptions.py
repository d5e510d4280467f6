from affexp.results import Findings, Outcome, Verdict
from affexp.tracking.descriptions import as_text, describe_run, description


def test_verdicts_come_first_and_an_untested_claim_is_not_called_not_shown():
    verdicts = (
        Verdict("valence", True, "p = 0.01", "anew"),
        Verdict("valence", False, "p = 0.3", "glasgow"),
        Verdict("steering", None, "add steering"),
    )
    notices = ("Kept 6 classes.", "The corpus is model-written.")
    first, warning, listed = describe_run(Outcome(Findings(verdicts=verdicts), {}, {}, notices))
    assert first == "Supported: valence (anew). Not shown: valence (glasgow)."
    assert warning == notices[1]
    assert listed.endswith("\n- Steering is not tested: add steering.")


def test_a_long_description_is_cut_between_words_and_keeps_its_links():
    text = description(["First.", as_text("a*b " * 5000)], {"Report": "#/here"})
    assert text.startswith("First.\n\n[Report](#/here)\n\n")
    assert 7900 < len(text) <= 8000 and text.endswith(" a&#42;b…")
