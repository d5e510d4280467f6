"""The confidence model as a value that scores new texts, and the two files that hold it."""

import json
from collections.abc import Sequence
from dataclasses import asdict, dataclass, is_dataclass
from pathlib import Path
from typing import Any, get_args, get_origin, get_type_hints

import numpy as np
import pandas as pd
from pydantic import BaseModel, JsonValue
from safetensors.numpy import load, save

from affexp.analyses.uncertainty.cross_fitting import Scorer
from affexp.analyses.uncertainty.first_format import FirstPredictor
from affexp.analyses.uncertainty.own_texts import OwnTexts
from affexp.analyses.uncertainty.views import Observed, Viewer
from affexp.cache import content_key
from affexp.errors import AffexpError
from affexp.study.extraction import PromptedModel

FORMAT = 2
WEIGHTS_FILE, CARD_FILE = "predictor.safetensors", "predictor.json"


@dataclass(frozen=True, eq=False)
class Predictor:
    """The confidence model that scored one fold, and the results of the run's `own` texts.

    `ratings` holds each label's valence and arousal, or NaN. `bias` is what debiasing takes from
    the label scores.
    """

    viewer: Viewer
    scorer: Scorer
    own: OwnTexts
    ratings: np.ndarray
    bias: np.ndarray

    def score(self, items: Observed) -> tuple[np.ndarray, np.ndarray]:
        """These items' confidence, and their logits of the gold label."""
        return self.scorer.score(self.viewer.views(items), np.arange(len(items.answers)))

    def to_bytes(self) -> bytes:
        """Each array goes under its path, such as `scorer.calibrator.link.weights`."""
        arrays = pd.json_normalize(asdict(self)).iloc[0]
        return save({str(path): np.asarray(array, order="C") for path, array in arrays.items()})


_FORMATS = {1: FirstPredictor, FORMAT: Predictor}


def _restore(kind: Any, arrays: dict[str, np.ndarray], path: str = "") -> Any:
    """The value of this type that `to_bytes` stored under this path."""
    if is_dataclass(kind):
        hints = get_type_hints(kind).items()
        values = {name: _restore(hint, arrays, f"{path}{name}.") for name, hint in hints}
        return kind(**values)  # type: ignore[operator]
    if get_origin(kind) is dict:
        names = {key.removeprefix(path).split(".")[0] for key in arrays if key.startswith(path)}
        return {name: _restore(get_args(kind)[1], arrays, f"{path}{name}.") for name in names}
    return arrays[path.removesuffix(".")]


class Card(BaseModel, frozen=True):
    """How new texts must be read. `settings` pins the model's revision and number type.

    `norms` names the set on whose scale valence and arousal are estimated.
    """

    format: int
    labels: tuple[str, ...]
    settings: dict[str, dict[str, JsonValue]]
    model_commit: str
    model_is_folder: bool
    instrument_key: str
    weights_checksum: str
    norms: str = "glasgow"


def write_card(prompted: PromptedModel, labels: Sequence[str], norms: str, weights: bytes) -> bytes:
    checkpoint = prompted.checkpoint
    settings = prompted.settings.model_dump(mode="json", include={"model", "prompt", "protocol"})
    settings["model"] |= {
        "name": checkpoint.name,
        "revision": checkpoint.revision,
        "dtype": prompted.dtype,
    }
    card = Card(
        format=FORMAT,
        labels=tuple(labels),
        settings=settings,
        model_commit=checkpoint.commit,
        model_is_folder=checkpoint.is_folder,
        instrument_key=prompted.key,
        weights_checksum=content_key(weights),
        norms=norms,
    )
    return card.model_dump_json(indent=2).encode()


def read_predictor(folder: Path) -> tuple[Predictor | FirstPredictor, Card]:
    """The predictor in a run's folder, of any format so far, and its card."""
    if not (folder / CARD_FILE).is_file():
        if inner := sorted(folder.glob(f"*/{CARD_FILE}")):
            raise AffexpError(f"{folder} holds several runs. Name one, such as {inner[0].parent}.")
        raise AffexpError(
            f"There is no {CARD_FILE} in {folder}. Name the folder of a run that read texts with a "
            "model and reported confidence/auc; where that metric is left out, the run says why."
        )
    damaged = AffexpError(
        f"The predictor in {folder} is incomplete or damaged. Copy {CARD_FILE} and {WEIGHTS_FILE} "
        "from the run again, or repeat the run."
    )
    try:
        described = json.loads((folder / CARD_FILE).read_bytes())
        if described["format"] not in _FORMATS:
            raise AffexpError(
                f"The predictor in {folder} has format {described['format']}, and this version of "
                f"affexp reads formats up to {FORMAT}. Upgrade affexp, or repeat the run."
            )
        card, weights = Card.model_validate(described), (folder / WEIGHTS_FILE).read_bytes()
        if content_key(weights) != card.weights_checksum:
            raise damaged
        return _restore(_FORMATS[card.format], load(weights)), card
    except (OSError, ValueError, LookupError, TypeError):
        raise damaged from None
