"""An export's folder, written whole."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from affexp.errors import AffexpError
from affexp.report.export.latex import escaped, has_other_script, one_line, tex_file
from affexp.report.export.methods import run_methods, sweep_methods
from affexp.report.export.prose import as_latex, as_markdown, cited
from affexp.report.export.references import CAUTIONS, bibliography
from affexp.report.export.tables import run_tables, sweep_tables
from affexp.report.figures.gallery import Picture, figure_cache, picture_files, render_figures
from affexp.report.folder import read_run
from affexp.report.outputs import RECORD, SWEEP_RECORD, publish, refuse_clashes
from affexp.report.sweep.figures import sweep_pictures
from affexp.report.sweep.folder import read_sweep

EXPORT_RECORD = "export.json"


@dataclass(frozen=True)
class _Contents:
    """`paragraphs` are sentences of `prose`, `tables` LaTeX, and `draw` takes a width in inches."""

    paragraphs: dict[str, list[str]]
    tables: dict[str, str]
    draw: Callable[[float], list[Picture]]


def write_export(source: Path, folder: Path, widths: Mapping[str, float]) -> list[str]:
    """Write what a paper needs, and return what the user must still see to.

    Args:
        source: The folder of a run or of a sweep.
        folder: Where to write. An earlier export there is replaced, and no other file.
        widths: In inches, by the names that end the figures' names.

    Example:
        write_export(Path("multirun/DATE/TIME"), Path("paper"), {"column": 3.25, "full": 6.5})
    """
    if folder.exists() and not folder.is_dir():
        raise AffexpError(f"output={folder} is a file. Name a folder.")
    contents = _contents(source)
    keys, own = cited(contents.paragraphs["methods"])
    notes = [f"Add your own citation for {what}, or remove its mark in methods." for what in own]
    notes += [CAUTIONS[key] for key in keys if key in CAUTIONS]
    latex = {f"{name}.tex": as_latex(text) for name, text in contents.paragraphs.items()}
    latex |= {f"tables/{name}.tex": table for name, table in contents.tables.items()}
    files = {f"{name}.md": as_markdown(text).encode() for name, text in contents.paragraphs.items()}
    files |= {name: tex_file(body) for name, body in latex.items()}
    files["references.bib"] = bibliography(keys, notes).encode()
    # Before the figures, which take most of the time.
    refuse_clashes(folder / EXPORT_RECORD, [*files, "preview.tex"])
    pictures = [
        replace(picture, name=f"{picture.name}_{name}")
        for name, width in widths.items()
        for picture in contents.draw(width)
    ]
    pictures.sort(key=lambda picture: picture.name)
    files |= picture_files(pictures)
    files["preview.tex"] = tex_file(_preview(latex, pictures, max(widths.values())))
    publish(folder / EXPORT_RECORD, {"widths": dict(widths)}, files)
    if any(map(has_other_script, latex.values())):
        notes.append(
            "Some text is in a script that pdfLaTeX prints as code points. Use LuaLaTeX or "
            "XeLaTeX with a font that has it."
        )
    if undrawn := sorted(frozenset().union(*(picture.undrawn for picture in pictures))):
        notes.append(
            f"No installed font has {' '.join(undrawn[:10])}, so the figures show boxes. Install "
            "one that does, such as Noto Sans, and export again."
        )
    return notes


def _contents(source: Path) -> _Contents:
    if (source / RECORD).is_file():
        run = read_run(source)
        draw = partial(render_figures, run.findings, figure_cache([run]))
        return _Contents({"methods": run_methods(run)}, run_tables(run), draw)
    if not (source / SWEEP_RECORD).is_file():
        raise AffexpError(
            f"{source} holds no {RECORD} and no {SWEEP_RECORD}. Name the folder of a finished run "
            "or sweep; `python -m affexp.compare` makes a sweep of separate runs."
        )
    sweep = read_sweep(source)
    if not sweep.finished:
        raise AffexpError(
            f"No job of the sweep in {source} has results. Run it again, or put its jobs' folders "
            "back if they have moved."
        )
    paragraphs = {"methods": sweep_methods(sweep), "answers": list(map(one_line, sweep.answers))}
    draw = partial(sweep_pictures, sweep, figure_cache(sweep.runs))
    return _Contents(paragraphs, sweep_tables(sweep), draw)


def _preview(inputs: Iterable[str], pictures: Sequence[Picture], widest: float) -> str:
    """A document with every file, and with each figure at its own size over its caption."""
    width = max(widest, 6.5)
    lines = [
        r"\documentclass{article}",
        rf"\usepackage[paperwidth={width + 2:g}in,paperheight=11in,margin=1in]{{geometry}}",
        r"\usepackage{booktabs,graphicx}",
        r"\begin{document}",
        *(rf"\input{{{name}}}" for name in inputs),
        r"\bibliographystyle{plain}",
        r"\bibliography{references}",
    ]
    for index, picture in enumerate(pictures):
        lines += [
            r"\clearpage" if index % 8 == 0 else "",
            r"\begin{figure}[!htbp]\centering",
            rf"\includegraphics{{figures/{picture.name}.pdf}}",
            rf"\caption{{{escaped(picture.caption)}}}",
            r"\end{figure}",
        ]
    return "\n".join([*lines, r"\end{document}"])
