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
