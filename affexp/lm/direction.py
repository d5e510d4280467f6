"""A steering direction: a plain value that can be saved, loaded and applied to any `generate`."""

import json
import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import numpy as np
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save
from torch import Tensor

from affexp.errors import AffexpError
from affexp.lm.loading import text_config
from affexp.lm.sites import find_blocks, watching

FORMAT = "affexp-direction-1"
_USE = "Steering adds strength * layer-N to the output of block N, counted from 0."


@dataclass(frozen=True, eq=False)
class Direction:
    """A vector for each steered layer, as long as that layer's typical activation.

    `model` names the checkpoint that it was fitted on, and `blocks` is that run's `model.blocks`.
    `commit` is the checkpoint's version, and `meaning` says where the direction points.
    """

    vectors: dict[int, np.ndarray]
    model: str
    blocks: str | None = None
    commit: str = ""
    meaning: str = ""

    @contextmanager
    def applied(self, network: Any, strength: float) -> Iterator[None]:
        """Within the block, add each vector to its layer's output, at every position.

        Args:
            network: The transformers model that the direction was fitted on.
            strength: The vectors' factor. A negative one steers toward the source emotion.

        Example:
            with direction.applied(network, 0.15):
                output = network.generate(**inputs)
        """
        blocks = find_blocks(network, self.blocks)
        layers = list(self.vectors)
        width = text_config(network).hidden_size
        if max(layers) >= len(blocks) or len(self.vectors[layers[0]]) != width:
            raise AffexpError(f"This direction does not fit the model. Use it on {self.model}.")

        def shift(index: int, hidden: Tensor) -> Tensor:
            return hidden + hidden.new_tensor(strength * self.vectors[layers[index]])

        with watching([blocks[layer] for layer in layers], shift):
            yield

    def to_bytes(self) -> bytes:
        """The content of a safetensors file."""
        tensors = {f"layer-{layer}": vector.astype("f4") for layer, vector in self.vectors.items()}
        about = {"format": FORMAT, "model": self.model, "commit": self.commit, "use": _USE}
        about |= {"meaning": self.meaning, "layers": json.dumps(sorted(map(int, self.vectors)))}
        return save(tensors, about | {"blocks": self.blocks or ""})

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> "Direction":
        """The direction that a run with `analysis=steering` has saved.

        Args:
            path: The run's direction.safetensors.

        Example:
            direction = affexp.Direction.load("my_run/direction.safetensors")
        """
        advice = "Give the direction.safetensors of a run with analysis=steering."
        try:
            with safe_open(path, "np") as file:
                about, names = file.metadata() or {}, file.keys()
                if about.get("format") != FORMAT:
                    raise AffexpError(f"{path} is not in the format {FORMAT}. {advice}")
                vectors = {int(name.split("-")[1]): file.get_tensor(name) for name in names}
        except (OSError, SafetensorError) as error:
            raise AffexpError(f"Cannot read {path}: {error}. {advice}") from None
        described = about.get("commit", ""), about.get("meaning", "")
        return cls(vectors, about["model"], about["blocks"] or None, *described)
