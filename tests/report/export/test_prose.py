import pytest

from affexp.report.export.latex import numbers
from affexp.report.export.prose import as_markdown, cite, cited, code, merged, number
from affexp.report.export.references import bibliography, model_cited
from affexp.settings import CONF, make_settings


def test_markdown_keeps_a_users_text_as_text():
    sentence = f"*a* <b> {code('x`y')} {code(cite('forged'))} {cite('key')}"
    assert as_markdown([sentence]) == "\\*a\\* \\<b\\> `` x`y `` `forged` [@key]\n"
    assert cited([sentence]) == (["key"], [])


def test_numbers_are_typeset():
    assert numbers("TF-IDF, -0.5 to 5.9e-10") == r"TF-IDF, $-$0.5 to 5.9${}\times10^{-10}$"


@pytest.mark.parametrize(
    ("values", "written"),
    [([5, 5], "5"), ([2000, 99, 99], "99 or 2,000"), (range(9), "between 0 and 8")],
)
def test_a_number_that_differs_between_jobs_is_given_whole(values, written):
    sentences = [f"{number(value)} of {number(0.05)}" for value in values]
    assert as_markdown([merged(sentences)]) == f"{written} of 0.05\n"


def test_every_preset_model_has_an_entry_and_no_other_borrows_one():
    for preset in {path.stem for path in (CONF / "model").glob("*.yaml")} - {"hf"}:
        keys, own = cited([model_cited(make_settings(model=preset).model.name)])
        assert bibliography(keys, []).startswith("@") and not own
    for name in ("someone/gpt2", "meta-llama/Meta-Llama-3.1-8B", "/home/me/gpt2"):
        assert cited([model_cited(name)]) == ([], [f"the model {name.removeprefix('/home/me/')}"])
