"""Variations on a study of ready-made vectors."""

from dataclasses import replace

import numpy as np

from tests.support.worlds import feature_set


def altered(study, **changes):
    source = study.source
    values = {name: getattr(source, name) for name in ("labels", "gold", "answers", "groups")}
    return replace(study, source=feature_set(**{"features": source.layers} | values | changes))


def copied(study):
    """Every second item shares its group with the one before it."""
    return altered(study, groups=np.arange(len(study.source.gold)) // 2)


def with_texts(study, share=0.5):
    """The study with texts, of which this share names the gold label."""
    readings, draw = study.readings, np.random.default_rng(7)
    items = len(readings.gold)
    words = np.array(["rain", "today", "we", "went", "out", "and", "it", "was", "late", "again"])
    hints = np.where(draw.random(items) < share, readings.names(readings.gold), "unclear")
    texts = tuple(" ".join([*draw.choice(words, 5), hint]) for hint in hints)
    return study.on(replace(readings, texts=texts))
