"""Texts whose words carry their labels and ratings, for tiny models to read."""

import numpy as np
import pandas as pd

from tests.support.reading import random_texts

WORDS = {"joy": "happy", "anger": "not", "sadness": "believe"}


def rated_frame(items=120, seed=0):
    draw = np.random.default_rng(seed)
    labels, marks = np.resize(list(WORDS), items), draw.integers(4, size=items)
    fillers = random_texts([5] * items, seed + 100)
    parts = zip(fillers, labels, marks, strict=True)
    return pd.DataFrame(
        {
            "text": [f"{text} {f'{WORDS[label]} ' * 3}{'!' * n}" for text, label, n in parts],
            "label": labels,
            "Valence": 2.0 * (labels == "joy") + draw.normal(3, 0.3, items),
            "Arousal": marks + draw.normal(0, 0.3, items),
        }
    )
