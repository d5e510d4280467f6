"""Score texts with an independent classifier."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from transformers import pipeline

from affexp.lm.checkpoint import Checkpoint
from affexp.lm.hardware import choose_device
from affexp.lm.hub import explaining_access
from affexp.lm.loadable import require_weights


def label_probability(
    scorer: Checkpoint, label: str, texts: Sequence[str], device: str
) -> np.ndarray:
    """The probability that the classifier `scorer` gives to `label`, for each text."""
    require_weights(scorer)
    name, revision = scorer.source
    with explaining_access(scorer.name):
        classify = pipeline(
            "text-classification",
            model=name,
            revision=revision,
            device=choose_device(device),
            dtype="float32",
            trust_remote_code=False,
        )
    batch_size = 32 if classify.tokenizer and classify.tokenizer.pad_token else 1
    verdicts: Any = classify(list(texts), top_k=None, truncation=True, batch_size=batch_size)
    return np.array([{one["label"]: one["score"] for one in found}[label] for found in verdicts])
