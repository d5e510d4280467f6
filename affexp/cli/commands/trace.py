"""Shade texts token by token with the emotion vectors of a finished run.

  python -m affexp.trace run=RUN_FOLDER input=texts.txt output=trace.html

  run=FOLDER               a run's folder, which holds vectors.safetensors
  input=FILE               texts: a .txt file with one on each line, or a table; or chats: JSON or
                           JSON Lines with `messages`, each with a `role` and a `content`
  output=FILE.html         one page, which needs no other file and no network
  layers=auto              as many as keep the page small; or all, or a list such as 10,20
  text_column=NAME         where the column of texts is not found by its name
  device=auto              or cpu, mps, cuda, cuda:N
  model=FOLDER             the new place of a model folder that has moved
  trust_remote_code=false  true lets the model's own Python code run

A score is in standard deviations of the tokens of the run's corpus.
"""

from affexp.cli.commands.frame import run_command, truth
from affexp.cli.commands.output import output_path, write_output
from affexp.console import say
from affexp.errors import AffexpError
from affexp.files import user_path

_TITLE = "<title>Emotion traces · affexp</title>".encode()


def main() -> None:
    optional = ("layers", "text_column", "device", "model", "trust_remote_code")
    run_command(__doc__, _trace_file, ("run", "input", "output"), optional)


def _trace_file(
    run: str,
    input: str,
    output: str,
    layers: str = "auto",
    text_column: str | None = None,
    device: str = "auto",
    model: str | None = None,
    trust_remote_code: str = "false",
) -> None:
    source, target = user_path(input), output_path(output, ".html")
    trusted = truth("trust_remote_code", trust_remote_code)
    numbers = _numbers(layers)

    def page() -> bytes:
        # Imported here, so that --help and a mistyped argument do not wait for torch.
        from affexp.analyses.vectors.saved import EmotionVectors
        from affexp.api.trace import Tracer
        from affexp.data.chats import read_texts_or_chats
        from affexp.report.pages.trace import page_layers, require_readable, trace_page

        vectors = EmotionVectors.load(run)
        chosen = sorted({vectors.layers[vectors.place(number)] for number in numbers})
        sources, notices = read_texts_or_chats(source, text_column)
        require_readable(sources.values())
        for notice in (*vectors.notices, *notices):
            say(notice)
        tracer = Tracer.of(vectors, sources, model, device, trusted)
        tokens = sum(len(passage.ids) for passage in tracer.passages)
        shown = chosen or (vectors.layers if layers == "all" else page_layers(vectors, tokens))
        if not chosen and len(shown) < len(vectors.layers):
            say(f"To stay small, the page has {len(shown)} layers. Add layers=all for the others.")
        passages = dict(zip(sources, tracer.passages, strict=True))
        return trace_page(vectors, passages, shown, tracer.scores(shown)).encode()

    write_output(target, page, mark=_TITLE, inputs=[source])
    say(f"Wrote {target}")


def _numbers(layers: str) -> list[int]:
    try:
        return [] if layers in ("auto", "all") else list(map(int, layers.strip("[]").split(",")))
    except ValueError:
        raise AffexpError(f"layers={layers} should be auto, all or a list such as 10,20.") from None
