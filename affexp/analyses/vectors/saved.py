"""The emotion vectors as a plain value, which a run's folder alone restores."""

import json
import os
from contextlib import AbstractContextManager
from dataclasses import dataclass, fields
from numbers import Integral, Real
from typing import Any

import numpy as np
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save

from affexp.analyses.vectors.extraction import TokenScale
from affexp.data.cells import cell_text, listing
from affexp.data.spelling import caseless
from affexp.errors import AffexpError
from affexp.files import user_path
from affexp.numerics.vectors.contrasts import unit_rows
from affexp.study.saved_model import SavedModel

FILE, FORMAT = "vectors.safetensors", "affexp-vectors-1"
MEANING = (
    "vectors[i, j] is for layers[i] and labels[j]: the label's mean activation less the mean over "
    "labels, with the leading components of neutral texts projected out. Layer n is the output of "
    "block n, counted from 0, or of its part that protocol.site names. "
    "A token's score is (activation . unit vector - mean) / deviation. "
    "Steering adds strength * norms[i] * unit vector to that block's output."
)
_DESCRIBED = ("labels", "layers", "layer", "depth", "notices")


@dataclass(frozen=True, eq=False, repr=False)
class EmotionVectors:
    """A vector for each label in each analysed layer, from a run with `analysis=vectors`.

    `labels` and `layers` index `vectors`, which is layers x labels x width. `layer` is the run's
    `vectors.layer`, and the default of every method. `depth` is the model's number of blocks.
    `scale` and `source`, the model and prompt, are None where the run's vectors came ready-made.

    Example:
        emotions = affexp.EmotionVectors.load("RUN_FOLDER")
        with emotions.applied(model, "frightened", strength=0.3):
            output = model.generate(**inputs)
    """

    labels: tuple[str, ...]
    layers: tuple[int, ...]
    layer: int
    depth: int
    notices: tuple[str, ...]
    vectors: np.ndarray
    scale: TokenScale | None
    source: SavedModel | None

    @property
    def model(self) -> str:
        """The id or folder of the model that the vectors come from; empty if there is none."""
        return str(self.source.settings["model"]["name"]) if self.source else ""

    def vector(self, label: str, layer: int | None = None) -> np.ndarray:
        """One emotion's vector, in the activations' own units.

        Args:
            label: One of `labels`, in any case.
            layer: One of `layers`. A negative number counts from the model's end.

        Example:
            direction = emotions.vector("happy", 20) - emotions.vector("sad", 20)
        """
        names = [caseless(name) for name in self.labels]
        if (name := caseless(cell_text(label))) not in names:
            raise AffexpError(f"{label!r} has no vector. Use one of: {', '.join(self.labels)}.")
        return self.vectors[self.place(layer), names.index(name)].copy()

    def scores(self, activations: np.ndarray, layer: int | None = None) -> np.ndarray:
        """Each emotion's score, in standard deviations of the corpus's tokens, as in a trace.

        Args:
            activations: One layer's activations, of tokens or pooled; the last axis is the width.
            layer: Their layer, as for `vector`.

        Example:
            pooled = emotions.scores(result.activations(emotions.layer))
        """
        place, width = self.place(layer), self.vectors.shape[2]
        if np.shape(activations)[-1:] != (width,):
            raise AffexpError(f"The activations' last axis must be the vectors' width, {width}.")
        return self.scaled(np.asarray(activations) @ unit_rows(self.vectors[place]).T, place)

    def push(self, label: str, layer: int | None = None) -> np.ndarray:
        """What steering adds at strength 1: the unit vector times the layer's typical norm.

        Args:
            label, layer: As for `vector`.

        Example:
            hidden = hidden + 0.3 * torch.from_numpy(emotions.push("calm"))
        """
        return self._scale.norms[self.place(layer)] * unit_rows(self.vector(label, layer))

    def applied(
        self, model: Any, label: str, strength: float, layer: int | None = None
    ) -> AbstractContextManager[None]:
        """A block within which the model is steered toward an emotion, at every position.

        Args:
            model: A transformers model with the depth and width of the run's.
            label, layer: As for `vector`.
            strength: A share of the layer's typical norm. A negative one steers away.

        Example:
            with emotions.applied(model, "frightened", 0.3):
                output = model.generate(**inputs)
        """
        from affexp.lm.direction import Direction
        from affexp.lm.loading import text_config
        from affexp.lm.sites import find_blocks

        pushes = {self.layers[self.place(layer)]: self.push(label, layer)}
        if not isinstance(strength, Real) or not np.isfinite(strength):
            raise AffexpError(f"The strength is {strength!r}. Give a number, such as 0.3.")
        if not hasattr(model, "named_modules") or not hasattr(model, "config"):
            raise AffexpError("Give the model itself, as `from_pretrained` returns it.")
        body = model.get_encoder() if model.config.is_encoder_decoder else model
        path: Any = self.source and self.source.settings["model"].get("blocks")
        found = len(find_blocks(body, path)), text_config(body).hidden_size
        if found != (shape := (self.depth, self.vectors.shape[2])):
            raise AffexpError(
                "These vectors are for a model of {} layers and width {}, but this one has {} and "
                "{}. Use {}, or a model tuned from it.".format(*shape, *found, self.model)
            )
        return Direction(pushes, self.model, path).applied(body, float(strength))

    def place(self, layer: int | None) -> int:
        """A layer's index into `vectors`."""
        layer = self.layer if layer is None else layer
        whole = isinstance(layer, Integral) and not isinstance(layer, bool)
        if not whole or (number := layer + self.depth * (layer < 0)) not in self.layers:
            known = listing(self.layers, most=len(self.layers))
            raise AffexpError(f"Layer {layer!r} has no vectors. Use one of: {known}.")
        return self.layers.index(number)

    def scaled(self, projections: np.ndarray, place: int) -> np.ndarray:
        """The scores of these projections on the unit vectors of `layers[place]`."""
        return (projections - self._scale.mean[place]) / self._scale.deviation[place]

    @property
    def _scale(self) -> TokenScale:
        if self.scale is None:
            raise AffexpError(
                "These vectors come from ready-made features, so their model and its tokens' scale "
                "are unknown. Use `vector`, or repeat the run on a dataset of texts."
            )
        return self.scale

    def to_bytes(self) -> bytes:
        """The content of a safetensors file, whose metadata say what it holds."""
        arrays = {"vectors": self.vectors} | (vars(self.scale) if self.scale else {})
        about = {name: json.dumps(getattr(self, name)) for name in _DESCRIBED}
        if self.source:
            about |= {"model": self.model, "commit": self.source.model_commit}
            about["source"] = self.source.model_dump_json()
        tensors = {name: np.ascontiguousarray(array, "f4") for name, array in arrays.items()}
        return save(tensors, {"format": FORMAT, "meaning": MEANING} | about)

    @classmethod
    def load(cls, folder: str | os.PathLike[str]) -> "EmotionVectors":
        """The vectors that a run has saved. This needs neither the model nor the cache.

        Args:
            folder: The run's folder, or its vectors.safetensors.

        Example:
            emotions = affexp.EmotionVectors.load("RUN_FOLDER")
        """
        given = user_path(folder)
        path = given if given.is_file() else given / FILE
        advice = "Name the folder of a run with analysis=vectors or experiment=vectors."
        if not path.is_file():
            if inner := sorted(given.glob(f"*/{FILE}")):
                raise AffexpError(f"{given} holds runs. Name one, such as {inner[0].parent}.")
            raise AffexpError(f"There is no {path}. {advice}")
        try:
            with safe_open(path, "np") as file:
                about = file.metadata() or {}
                if about.get("format") != FORMAT:
                    raise AffexpError(f"{path} is not in the format {FORMAT}. {advice}")
                return cls._of(about, file.get_tensor)
        except (OSError, SafetensorError, ValueError, KeyError, TypeError) as error:
            cause = str(error).partition("\n")[0]
            raise AffexpError(f"{path} is damaged ({cause}). Copy it again.") from None

    @classmethod
    def _of(cls, about: dict[str, str], array: Any) -> "EmotionVectors":
        labels, layers, layer, depth, notices = (json.loads(about[name]) for name in _DESCRIBED)
        vectors, scale, source = array("vectors"), None, None
        if vectors.shape[:2] != (len(layers), len(labels)):
            raise ValueError("its vectors do not match its layers and labels")
        if "source" in about:
            scale = TokenScale(*(array(field.name) for field in fields(TokenScale)))
            source = SavedModel.model_validate_json(about["source"])
        return cls(
            tuple(labels), tuple(layers), layer, depth, tuple(notices), vectors, scale, source
        )

    def __repr__(self) -> str:
        origin = self.model or "ready-made features"
        return f"EmotionVectors of {origin} in {len(self.layers)} layers: {listing(self.labels)}"
