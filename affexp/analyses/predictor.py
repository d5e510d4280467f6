"""The confidence model as a value that scores new texts, and the two files that hold it."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from pydantic import BaseModel, JsonValue
from safetensors.numpy import load, save

from affexp.cache import content_key
from affexp.errors import AffexpError
from affexp.numerics.calibration import Logistic
from affexp.numerics.confidence import Calibrator, Evidence
from affexp.numerics.margins import Hyperplanes
from affexp.study.extraction import Instrument

FORMAT = 1
WEIGHTS_FILE, CARD_FILE = "predictor.safetensors", "predictor.json"


@dataclass(frozen=True, eq=False)
class Predictor:
    """One fold's probes and readout, and a calibrator that was tested with them.

    `readout` is layers x width x labels, for unscaled vectors. `ratings` holds each label's
    valence and arousal, or NaN. `bias` is what debiasing takes from the label scores.
    """

    layers: np.ndarray
    planes: tuple[Hyperplanes, ...]
    readout: np.ndarray
    readout_offsets: np.ndarray
    calibrator: Calibrator
    ratings: np.ndarray
    bias: np.ndarray

    def evidence(self, features: np.ndarray, answers: np.ndarray, clues: np.ndarray) -> Evidence:
        """`features` is items x width for every layer of the model; `clues` are the scores'."""
        vectors, items = features[self.layers], np.arange(len(answers))
        margins = [
            planes.summarise(x, answers, items)
            for planes, x in zip(self.planes, vectors, strict=True)
        ]
        logits = (vectors @ self.readout).sum(axis=0) + self.readout_offsets
        return Evidence(answers, logits, np.hstack([*margins, clues]))

    def to_bytes(self) -> bytes:
        arrays = {
            "layers": self.layers,
            "classes": self.planes[0].classes,
            "normals": [planes.normals for planes in self.planes],
            "offsets": [planes.offsets for planes in self.planes],
            "readout": self.readout,
            "readout_offsets": self.readout_offsets,
            "sharpness": self.calibrator.sharpness,
            "log_prior": self.calibrator.log_prior,
            "weights": self.calibrator.logistic.weights,
            "intercept": self.calibrator.logistic.intercept,
            "ratings": self.ratings,
            "bias": self.bias,
        }
        return save({name: np.asarray(values, order="C") for name, values in arrays.items()})

    @classmethod
    def from_bytes(cls, content: bytes) -> "Predictor":
        arrays = load(content)
        planes = zip(arrays["normals"], arrays["offsets"], strict=True)
        logistic = Logistic(arrays["weights"], float(arrays["intercept"]))
        return cls(
            arrays["layers"],
            tuple(Hyperplanes(arrays["classes"], *plane) for plane in planes),
            arrays["readout"],
            arrays["readout_offsets"],
            Calibrator(float(arrays["sharpness"]), arrays["log_prior"], logistic),
            arrays["ratings"],
            arrays["bias"],
        )


class Card(BaseModel, frozen=True):
    """How new texts must be read. `settings` pins the model's revision and number type."""

    format: int
    labels: tuple[str, ...]
    settings: dict[str, dict[str, JsonValue]]
    model_commit: str
    model_is_folder: bool
    instrument_key: str
    weights_checksum: str


def write_card(instrument: Instrument, labels: Sequence[str], weights: bytes) -> bytes:
    checkpoint = instrument.checkpoint
    settings = instrument.settings.model_dump(mode="json", include={"model", "prompt", "protocol"})
    settings["model"] |= {
        "name": checkpoint.name,
        "revision": checkpoint.revision,
        "dtype": instrument.dtype,
    }
    card = Card(
        format=FORMAT,
        labels=tuple(labels),
        settings=settings,
        model_commit=checkpoint.commit,
        model_is_folder=checkpoint.is_folder,
        instrument_key=instrument.key,
        weights_checksum=content_key(weights),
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
