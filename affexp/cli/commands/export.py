"""The command that writes what a paper needs from a run or a sweep."""

from affexp.cli.commands.frame import run_command
from affexp.console import say
from affexp.files import user_path
from affexp.report.figures.widths import WIDTHS, inches

USAGE = f"""
usage: python -m affexp.export run=FOLDER output=FOLDER [column=INCHES full=INCHES]

Write a paper's figures, LaTeX tables, methods paragraph and BibTeX. No model is loaded.

  run      the folder of a finished run, of a sweep, or of affexp.compare
  output   the folder for methods.md, methods.tex, references.bib, tables/, figures/ and preview.tex
  column   the width of a one-column figure, by default {WIDTHS["column"]}
  full     the width of a figure across the page, by default {WIDTHS["full"]}
"""


def main() -> None:
    run_command(USAGE, _export, ("run", "output"), tuple(WIDTHS))


def _export(run: str, output: str, **given: str) -> None:
    widths = WIDTHS | {name: inches(value, name) for name, value in given.items()}
    # pandas takes a second to import, and --help does without it.
    from affexp.report.export.folder import write_export

    folder = user_path(output)
    for note in write_export(user_path(run), folder, widths):
        say(note)
    say(f"Wrote {folder}. To see it all, compile preview.tex there with pdflatex and bibtex.")
