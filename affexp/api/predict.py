"""Score unlabelled texts with the predictors of a finished run."""

import os
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING

import pandas as pd

from affexp.api.scorers import read_scorers
from affexp.console import progress, say
from affexp.data.cells import cell_text
from affexp.data.masking import mask
from affexp.data.origins import unused_name
from affexp.data.texts import character_problem
from affexp.errors import AffexpError
from affexp.files import user_path
from affexp.study.prompted import PromptedModel
from affexp.threads import limit_threads

if TYPE_CHECKING:
    from affexp.lm.reader import BatchOutput

_BATCH_TEXTS = 512


def predict_emotions(
    run: str | os.PathLike[str],
    texts: Iterable[str],
    *,
    model: str | os.PathLike[str] | None = None,
    device: str = "auto",
    trust_remote_code: bool = False,
) -> pd.DataFrame:
    """Each text's emotion with its confidence, valence and arousal, and the corpus's ratings.

    A text of the run itself, or a copy of one, gets the result that it had when it was held out.

    Args:
        run: A run's folder.
        texts: The texts. A Series keeps its index.
        model: The new place of a model folder that has moved.
        device: Where the model runs: auto, cpu, mps, cuda or cuda:N.
        trust_remote_code: Whether the model's own Python code may run.

    Returns:
        A row for each text. A run with a confidence model gives `emotion`, `confidence`, and
        `valence` and `arousal` on the scale of its primary norms. A run of rated texts gives each
        rating on the corpus's scale, with `rating_` before a name that is taken.

    Example:
        predict_emotions("RUN_FOLDER", ["I can't stop smiling."])
    """
    limit_threads()
    index = texts.index if isinstance(texts, pd.Series) else None
    given = _checked(texts)
    scorers = read_scorers(user_path(run))
    card = scorers[0].card
    prompted = card.reopen("predictor", model, device, trust_remote_code)
    for line in (line for scorer in scorers for line in scorer.notices):
        say(line)
    plain = [cell_text(text) for text in given]
    if card.masked_words:
        plain = list(mask(plain, card.masked_words))
        say("The labels' words are masked in these texts, as they were in the run's.")
    rows = [scorer.held_out(plain) for scorer in scorers]
    if own := sum(any(text in found for found in rows) for text in plain):
        say(
            f"{own:,} of {len(plain):,} texts are the run's own, or copies of them, and get their "
            "held-out results."
        )
    pairs = list(zip(scorers, rows, strict=True))
    new = {text for text in plain for one, found in pairs if not one.is_whole(found.get(text))}
    for batch, reading in _read(prompted, new):
        for scorer, found in pairs:
            found |= scorer.score(prompted, batch, reading, found)
    table = pd.DataFrame({"text": given})
    for scorer, found in pairs:
        for name, cells in pd.DataFrame(map(found.get, plain), columns=scorer.columns).items():
            table[unused_name(str(name), (*table, "row", "file"), "rating_")] = cells
    if "emotion" in table and (unanswered := table["emotion"].isna().sum()):
        say(f"The model named no label for {unanswered} texts, so they have no emotion.")
    return table if index is None else table.set_axis(index)


def _checked(texts: Iterable[str]) -> list[str]:
    if isinstance(texts, str | pd.DataFrame):
        raise AffexpError("texts must be a list of texts or one column, such as frame['text'].")
    given = list(texts)
    if not given:
        raise AffexpError("There are no texts to score.")
    for place, text in enumerate(given):
        if not isinstance(text, str) or not text.strip():
            raise AffexpError(f"The text at position {place} is {text!r}. Leave it out.")
        if problem := character_problem(text):
            raise AffexpError(f"The text at position {place} {problem}.")
    return given


def _read(prompted: PromptedModel, texts: set[str]) -> Iterator[tuple[list[str], "BatchOutput"]]:
    """Some texts at a time, with the model's output.

    Below float32 each is read alone, since a batch's rounding could change its answer.
    """
    if not texts:
        return
    reader, cut = prompted.reader(), 0
    # Texts of one label order share a prefix, which the reader keeps.
    ordered = sorted(texts, key=lambda text: (prompted.question.order_of(text), text))
    size = _BATCH_TEXTS if reader.task.model.is_exact else 1
    with progress("Scoring", len(texts)) as advance:
        for start in range(0, len(ordered), size):
            batch = ordered[start : start + size]
            reading = reader.read(batch, advance)
            cut += reading.truncated.sum()
            yield batch, reading
    if cut:
        say(f"{cut} texts were cut to fit protocol.max_text_tokens or the model's context.")
