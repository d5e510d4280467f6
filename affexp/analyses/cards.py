"""A predictor's two files: its arrays, and the card that says how new texts must be read."""

import json
from collections.abc import Mapping
from dataclasses import asdict, is_dataclass
from pathlib import Path
from typing import Any, get_args, get_origin, get_type_hints

import numpy as np
import pandas as pd
from safetensors.numpy import load, save

from affexp.cache import content_key
from affexp.data.corpus import Corpus
from affexp.errors import AffexpError
from affexp.study.saved_model import SavedModel
from affexp.study.stages import Study


class Card(SavedModel, frozen=True):
    """How new texts must be read, and the words to mask in them first.

    `norms` names the set on whose scale valence and arousal are estimated, and `ratings` the
    corpus's own ratings that are.
    """

    format: int
    weights_checksum: str
    norms: str = "glasgow"
    ratings: tuple[str, ...] = ()
    masked_words: tuple[str, ...] = ()


def to_bytes(predictor: Any) -> bytes:
    """A dataclass of arrays, each under its path, such as `scorer.calibrator.link.weights`."""
    arrays = pd.json_normalize(asdict(predictor)).iloc[0]
    return save({str(path): np.asarray(array, order="C") for path, array in arrays.items()})


def with_card(stem: str, weights: bytes, study: Study, **said: Any) -> dict[str, bytes]:
    """The two files, where a model has read the texts.

    `said` holds the card's format, and its norms or ratings.
    """
    if study.prompted is None or not isinstance(corpus := study.source, Corpus):
        return {}
    said |= {"weights_checksum": content_key(weights), "masked_words": corpus.masked_words}
    card = Card.of(study.prompted, corpus.labels, **said)
    return {f"{stem}.safetensors": weights, f"{stem}.json": card.model_dump_json(indent=2).encode()}


def read_with_card(folder: Path, stem: str, formats: Mapping[int, type]) -> tuple[Any, Card]:
    """The predictor in a run's folder, as the dataclass of its format, and its card."""
    damaged = AffexpError(
        f"The predictor in {folder} is incomplete or damaged. Copy {stem}.json and "
        f"{stem}.safetensors from the run again, or repeat the run."
    )
    try:
        described = json.loads((folder / f"{stem}.json").read_bytes())
        if described["format"] not in formats:
            raise AffexpError(
                f"The predictor in {folder} has format {described['format']}, and this version of "
                f"affexp reads formats up to {max(formats)}. Upgrade affexp, or repeat the run."
            )
        card = Card.model_validate(described)
        weights = (folder / f"{stem}.safetensors").read_bytes()
        if content_key(weights) != card.weights_checksum:
            raise damaged
        return _restore(formats[card.format], load(weights)), card
    except (OSError, ValueError, LookupError, TypeError):
        raise damaged from None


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
