"""The confidence model as a value that scores new texts, and the two files that hold it."""

import json
from collections.abc import Sequence
from dataclasses import asdict, dataclass, fields
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from pydantic import BaseModel, JsonValue
from safetensors.numpy import load, save

from affexp.cache import content_key
from affexp.errors import AffexpError
from affexp.numerics.calibration.confidence import Calibrator, Evidence, summarise_scores
from affexp.numerics.calibration.fits import Logistic
from affexp.numerics.calibration.readout import Blend, Readout
from affexp.numerics.logistic.margins import Hyperplanes
from affexp.study.extraction import PromptedModel

FORMAT = 1
WEIGHTS_FILE, CARD_FILE = "predictor.safetensors", "predictor.json"


@dataclass(frozen=True, eq=False)
class Predictor:
    """One fold's probes and readout, and a calibrator that was tested with them.

    `ratings` holds each label's valence and arousal, or NaN. `bias` is what debiasing takes from
    the label scores.
    """

    layers: np.ndarray
    planes: tuple[Hyperplanes, ...]
    blend: Blend
    readout: Readout
    calibrator: Calibrator
    ratings: np.ndarray
    bias: np.ndarray

    def evidence(
        self,
        features: np.ndarray,
        answers: np.ndarray,
        scores: tuple[np.ndarray, np.ndarray] | None,
    ) -> Evidence:
        """`features` is items x width for every layer of the model; `scores` raw and debiased."""
        vectors, items = features[self.layers], np.arange(len(answers))
        logs, summaries = summarise_scores(scores, answers)
        margins = [
            planes.summarise(x, answers, items)
            for planes, x in zip(self.planes, vectors, strict=True)
        ]
        logits = self.readout.logits(self.blend.apply(vectors, logs))
        return Evidence(answers, logits, np.hstack([*margins, summaries]))

    def to_bytes(self) -> bytes:
        """Each array goes under its path, such as `calibrator.link.weights`."""
        nested = asdict(self)
        nested["planes"] = dict(enumerate(nested["planes"]))
        arrays = pd.json_normalize(nested).iloc[0]
        return save({str(path): np.asarray(array, order="C") for path, array in arrays.items()})

    @classmethod
    def from_bytes(cls, content: bytes) -> "Predictor":
        arrays = load(content)

        def part(kind: Any, path: str, **nested: Logistic) -> Any:
            names = [field.name for field in fields(kind) if field.name not in nested]
            return kind(**{name: arrays[f"{path}.{name}"] for name in names}, **nested)

        fits = {name: part(Logistic, f"calibrator.{name}") for name in ("logistic", "link")}
        return cls(
            arrays["layers"],
            tuple(part(Hyperplanes, f"planes.{place}") for place in range(len(arrays["layers"]))),
            part(Blend, "blend"),
            part(Readout, "readout"),
            part(Calibrator, "calibrator", **fits),
            arrays["ratings"],
            arrays["bias"],
        )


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


def read_predictor(folder: Path) -> tuple[Predictor, Card]:
    if not (folder / CARD_FILE).is_file():
        if inner := sorted(folder.glob(f"*/{CARD_FILE}")):
            raise AffexpError(f"{folder} holds several runs. Name one, such as {inner[0].parent}.")
        raise AffexpError(
            f"There is no {CARD_FILE} in {folder}. Name the folder of a run that read texts with a "
            "model and reported confidence/auc; where that figure is left out, the run says why."
        )
    damaged = AffexpError(
        f"The predictor in {folder} is incomplete or damaged. Copy {CARD_FILE} and {WEIGHTS_FILE} "
        "from the run again, or repeat the run."
    )
    try:
        described = json.loads((folder / CARD_FILE).read_bytes())
        if described["format"] != FORMAT:
            raise AffexpError(
                f"The predictor in {folder} has format {described['format']}, and this version of "
                f"affexp reads format {FORMAT}. Repeat the run with this version."
            )
        card, weights = Card.model_validate(described), (folder / WEIGHTS_FILE).read_bytes()
    except (OSError, ValueError, LookupError, TypeError):
        raise damaged from None
    if content_key(weights) != card.weights_checksum:
        raise damaged
    return Predictor.from_bytes(weights), card
