import re
import string
from importlib.resources import files

import pytest

from affexp.report.export import references
from affexp.report.export.booktabs import Table, floats
from affexp.report.export.latex import tex_file
from affexp.report.export.prose import as_latex, cite, code
from tests.report.outcomes import HOSTILE
from tests.support.latex import document, needs_latex

pytestmark = needs_latex
# These must come back from the PDF as they were typed.
EXACT = [r"\input{nope}", "50% & #1", "[2pt]", "*", "a--b", "<x>|y", r"\\ \end{document}"]
LATIN = " ".join(map(chr, range(0xA1, 0x250)))


@pytest.mark.parametrize("options", ["", "twocolumn", "twocolumn,11pt,a4paper"])
def test_any_text_stays_text_and_any_table_fits(tmp_path, options):
    texts = [*EXACT, *HOSTILE, string.punctuation, "x" * 90, "two\n\nparagraphs\x00", "😀"]
    rows = [(text, "-0.25", "1e-08 to 0.5") for text in texts]
    rows += [HOSTILE[5], *((f"row{index}x", "3", "") for index in range(120))]
    table = Table(f"{EXACT[1]}. More.", ("Label", "Value", "A heading " * 6), "lrr", rows)
    (tmp_path / "t.tex").write_bytes(tex_file(floats("a", [table]) + floats("b", [table], True)))
    text = document(tmp_path, r"\input{t}", options)
    assert [one for one in EXACT if one not in text] == []
    assert "[U+559C]" in text and "−0.25" in text
    assert all(text.count(f"row{index}x") == 2 for index in range(120))


def test_a_paragraph_prints_every_latin_letter_and_cites_every_entry(tmp_path):
    source = (files("affexp.report.export") / "references.bib").read_text(encoding="utf-8")
    keys = re.findall(r"^@\w+\{(\w+),", source, re.M)
    notes = ["A folder named @article{x, and more"]
    (tmp_path / "r.bib").write_text(references.bibliography(keys, notes), encoding="utf-8")
    sentences = [LATIN, code(LATIN), f"a {code(EXACT[0] + '_')} b", *map(cite, keys)]
    (tmp_path / "m.tex").write_bytes(tex_file(as_latex(sentences)))
    body = r"\input{m}\bibliographystyle{plainnat}\bibliography{r}"
    text = document(tmp_path, body, packages="natbib", bibliography=True)
    assert r"a \input{nope}_ b" in text
    assert "Choi and Weber, 2026" in text and "Gemma Team, 2024" in text
