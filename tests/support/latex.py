"""A real LaTeX, where there is one."""

import re
import shutil
import subprocess

import pytest

needs_latex = pytest.mark.skipif(
    not all(map(shutil.which, ("pdflatex", "bibtex", "pdftotext"))),
    reason="needs pdflatex, bibtex and pdftotext",
)
_FAULT = re.compile(
    r"^(Overfull|Missing character).*|.*(Float too large|Citation .* undefined).*", re.M
)


def compiled(folder, name, *, bibliography=False):
    """The text of NAME.pdf, once NAME.tex has compiled with nothing lost or over a margin."""

    def run(*command):
        done = subprocess.run(command, cwd=folder, capture_output=True, timeout=120)
        printed = done.stdout.decode(errors="replace")
        assert done.returncode == 0, printed[-2000:]
        return printed

    latex = "pdflatex", "-interaction=nonstopmode", "-halt-on-error", name
    if bibliography:
        run(*latex)
        assert "Warning" not in run("bibtex", name)
        run(*latex)
    run(*latex)
    log = (folder / f"{name}.log").read_text(errors="replace")
    faults = [fault[0] for fault in _FAULT.finditer(log)]
    assert not faults, faults
    return " ".join(run("pdftotext", "-layout", f"{name}.pdf", "-").split())


def document(folder, body, options="", packages="booktabs", **keys):
    """The text of an article with this body."""
    preamble = rf"\documentclass[{options}]{{article}}\usepackage{{{packages}}}"
    text = f"{preamble}\n\\begin{{document}}\n{body}\n\\end{{document}}\n"
    (folder / "paper.tex").write_text(text, encoding="utf-8")
    return compiled(folder, "paper", **keys)
