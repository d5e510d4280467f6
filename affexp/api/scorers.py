"""The predictors that a run's folder may hold, each as some columns for any text."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from affexp.analyses.cards import Card, read_with_card
from affexp.analyses.ratings import predictor as of_ratings
from affexp.analyses.uncertainty import predictor as of_emotions
from affexp.analyses.uncertainty.first_format import FirstPredictor
from affexp.analyses.uncertainty.own_texts import NEW
from affexp.analyses.uncertainty.views import observe
from affexp.data.corpus import NO_ANSWER
from affexp.errors import AffexpError
from affexp.numerics.calibration.confidence import expected_ratings
from affexp.study.prompted import PromptedModel
from affexp.study.scores import LabelScores

if TYPE_CHECKING:
    from affexp.lm.reader import BatchOutput

Row = tuple[Any, ...]
Rows = dict[str, Row]


@dataclass(frozen=True)
class EmotionScorer:
    """The model's answer, its confidence, and the valence and arousal of the likely labels."""

    predictor: of_emotions.Predictor | FirstPredictor
    card: Card
    columns = ("emotion", "confidence", "valence", "arousal")

    @property
    def notices(self) -> list[str]:
        notice = (
            f"Too few labels have {self.card.norms} ratings, so valence and arousal stay empty."
        )
        return [notice] if np.isnan(self.predictor.ratings).all() else []

    def held_out(self, texts: list[str]) -> Rows:
        """The rows of those texts that were the run's own."""
        if isinstance(self.predictor, FirstPredictor):
            return {}
        own = self.predictor.own
        return {
            text: (self.card.labels[own.answers[row]], *own.results[row])
            for text, row in zip(texts, own.find(texts), strict=True)
            if row != NEW
        }

    def is_whole(self, held_out: Row | None) -> bool:
        """Whether a text's held-out row lacks nothing, so that the model need not read it."""
        return held_out is not None

    def score(
        self, prompted: PromptedModel, texts: list[str], reading: "BatchOutput", held_out: Rows
    ) -> Rows:
        """Each text's cells under `columns`: its held-out row, or else from the model's output."""
        predictor = self.predictor
        debiased = LabelScores(reading.scores, prompted.orders(texts), predictor.bias).debiased
        answers = prompted.answers(debiased, reading.generated)
        items = observe(reading.features.__getitem__, answers, (reading.scores, debiased), texts)
        confidence, logits = predictor.score(items)
        affect, rows = expected_ratings(logits, predictor.ratings), {}
        for text, answer, sure, ratings in zip(texts, answers, confidence, affect, strict=True):
            said = (None, np.nan) if answer == NO_ANSWER else (self.card.labels[answer], sure)
            rows[text] = held_out.get(text, (*said, *ratings))
        return rows


@dataclass(frozen=True)
class RatingScorer:
    """The corpus's own ratings. A text of the run that lacked one gets it as a new text would."""

    predictor: of_ratings.RatingPredictor
    card: Card
    notices = ()

    @property
    def columns(self) -> tuple[str, ...]:
        return self.card.ratings

    def held_out(self, texts: list[str]) -> Rows:
        own = self.predictor.own
        rows = zip(texts, own.find(texts), strict=True)
        return {text: tuple(own.results[row]) for text, row in rows if row != NEW}

    def is_whole(self, held_out: Row | None) -> bool:
        return held_out is not None and not np.isnan(held_out).any()

    def score(
        self, prompted: PromptedModel, texts: list[str], reading: "BatchOutput", held_out: Rows
    ) -> Rows:
        rows = {}
        for text, found in zip(texts, self.predictor.score(reading.features), strict=True):
            known = held_out.get(text, found)
            rows[text] = tuple(np.where(np.isnan(known), found, known))
        return rows


def read_scorers(folder: Path) -> list[EmotionScorer | RatingScorer]:
    """A scorer for each predictor that a run's folder holds, whatever its format."""
    kinds: dict[str, tuple[Any, Any]] = {
        of_emotions.STEM: (EmotionScorer, of_emotions.FORMATS),
        of_ratings.STEM: (RatingScorer, of_ratings.FORMATS),
    }
    if scorers := [
        scorer(*read_with_card(folder, stem, formats))
        for stem, (scorer, formats) in kinds.items()
        if (folder / f"{stem}.json").is_file()
    ]:
        return scorers
    if inner := sorted(card for stem in kinds for card in folder.glob(f"*/{stem}.json")):
        raise AffexpError(f"{folder} holds several runs. Name one, such as {inner[0].parent}.")
    raise AffexpError(
        f"There is no predictor.json or ratings.json in {folder}. Name the folder of a run that "
        "read texts with a model and reported confidence/auc or ratings; where those are left out, "
        "the run says why."
    )
