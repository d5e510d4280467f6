"""Score unlabelled texts with the predictor of a finished run."""

import os
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from affexp.analyses.uncertainty.first_format import FirstPredictor
from affexp.analyses.uncertainty.own_texts import NEW
from affexp.analyses.uncertainty.predictor import Card, Predictor, read_predictor
from affexp.analyses.uncertainty.views import observe
from affexp.cache import Cache
from affexp.console import progress, say
from affexp.data.cells import cell_text
from affexp.data.corpus import NO_ANSWER
from affexp.errors import AffexpError
from affexp.lm.hardware import choose_device
from affexp.numerics.calibration.confidence import expected_ratings
from affexp.settings import make_settings
from affexp.study.extraction import PromptedModel
from affexp.study.scores import LabelScores

COLUMNS = ["emotion", "confidence", "valence", "arousal"]


def predict(
    run: str | os.PathLike[str],
    texts: Iterable[str],
    *,
    model: str | os.PathLike[str] | None = None,
    device: str = "auto",
    trust_remote_code: bool = False,
) -> pd.DataFrame:
    """Each text's emotion, the probability that it is right, and its valence and arousal.

    A text of the run itself, or a copy of one, gets the result that it had when it was held out.

    Args:
        run: A run's folder.
        texts: The texts. A Series keeps its index.
        model: The new place of a model folder that has moved.
        device: Where the model runs: auto, cpu, mps, cuda or cuda:N.
        trust_remote_code: Whether the model's own Python code may run.

    Returns:
        A row for each text. Valence and arousal are on the scale of the run's primary norms.

    Example:
        predict_emotions("RUN_FOLDER", ["I can't stop smiling."])
    """
    index = texts.index if isinstance(texts, pd.Series) else None
    given = _checked(texts)
    predictor, card = read_predictor(Path(run).expanduser())
    prompted = _prompted(card, model, device, trust_remote_code)
    if np.isnan(predictor.ratings).all():
        say(f"Too few labels have {card.norms} ratings, so valence and arousal stay empty.")
    plain = [cell_text(text) for text in given]
    scored = _held_out(predictor, card.labels, plain) if isinstance(predictor, Predictor) else {}
    if own := sum(text in scored for text in plain):
        say(
            f"{own:,} of {len(plain):,} texts are the run's own, or copies of them, and get their "
            "held-out results."
        )
    if new := set(plain) - set(scored):
        scored |= _score(predictor, prompted, card.labels, new)
    table = pd.DataFrame([scored[text] for text in plain], columns=COLUMNS, index=index)
    table.insert(0, "text", given)
    if unanswered := table["emotion"].isna().sum():
        say(f"The model named no label for {unanswered} texts, so they have no emotion.")
    return table


def _checked(texts: Iterable[str]) -> list[str]:
    if isinstance(texts, str | pd.DataFrame):
        raise AffexpError("texts must be a list of texts or one column, such as frame['text'].")
    given = list(texts)
    if not given:
        raise AffexpError("There are no texts to score.")
    for place, text in enumerate(given):
        if not isinstance(text, str) or not text.strip():
            raise AffexpError(f"The text at position {place} is {text!r}. Leave it out.")
    return given


def _prompted(
    card: Card, model: str | os.PathLike[str] | None, device: str, trust_remote_code: bool
) -> PromptedModel:
    """The run's own way of reading. Where and with how much trust is the caller's choice alone."""
    saved = card.settings.get("model", {})
    name = os.fspath(model or str(saved.get("name")))
    if card.model_is_folder and not Path(name).expanduser().is_dir():
        raise AffexpError(
            f"The model's folder {name} does not exist. Give its place with model=FOLDER."
        )
    chosen = {
        "name": name,
        "device": device,
        "batch_tokens": "auto",
        "trust_remote_code": trust_remote_code,
    }
    settings = make_settings(
        model=saved | chosen,
        prompt=card.settings.get("prompt", {}),
        protocol=card.settings.get("protocol", {}),
    )
    choose_device(device)
    prompted = PromptedModel(settings, card.labels, Cache())
    if prompted.checkpoint.commit != card.model_commit:
        original = "the unchanged folder" if card.model_is_folder else "its id on the hub"
        raise AffexpError(
            f"{name} does not hold the files of {saved.get('name')} that the run read, so the "
            f"predictor does not apply. Give {original} with model=…, or repeat the run."
        )
    if prompted.key != card.instrument_key:
        raise AffexpError(
            "Texts would not be read as the run read them: its predictor.json was edited, or comes "
            "from another version of affexp. Repeat the run."
        )
    has_code = "auto_map" in prompted.checkpoint.config
    if has_code and saved.get("trust_remote_code") and not trust_remote_code:
        raise AffexpError(
            f"The run used the Python code that comes with {name}. Read that code, and if you "
            "trust it, add trust_remote_code=true."
        )
    return prompted


def _held_out(
    predictor: Predictor, labels: tuple[str, ...], texts: list[str]
) -> dict[str, tuple[Any, ...]]:
    own = predictor.own
    return {
        text: (labels[own.answers[row]], *own.results[row])
        for text, row in zip(texts, own.find(texts), strict=True)
        if row != NEW
    }


def _score(
    predictor: Predictor | FirstPredictor,
    prompted: PromptedModel,
    labels: tuple[str, ...],
    texts: set[str],
) -> dict[str, tuple[Any, ...]]:
    """One text at a time, since a batch's rounding would tie each result to the other texts."""
    reader = prompted.reader()
    scored, cut = {}, 0
    with progress("Scoring", len(texts)) as advance:
        # Texts of one label order share a prefix, which the reader keeps.
        for text in sorted(texts, key=prompted.question.order_of):
            reading = reader.read([text], advance)
            debiased = LabelScores(reading.scores, prompted.orders([text]), predictor.bias).debiased
            answers = prompted.answers(debiased, reading.generated)
            item = observe(
                reading.features.__getitem__, answers, (reading.scores, debiased), [text]
            )
            confidence, logits = predictor.score(item)
            answer: tuple[Any, ...] = (None, np.nan)
            if answers[0] != NO_ANSWER:
                answer = (labels[answers[0]], confidence[0])
            scored[text] = (*answer, *expected_ratings(logits, predictor.ratings)[0])
            cut += reading.truncated[0]
    if cut:
        say(f"{cut} texts were cut to fit protocol.max_text_tokens or the model's context.")
    return scored
