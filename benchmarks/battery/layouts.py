"""Worlds whose class means have a known layout. Lengths are in deviations of the noise."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np
from scipy.stats import zscore

from affexp.analyses.verdicts.held_out import held_out
from affexp.results import Omitted
from affexp.study.stages import Study
from benchmarks.battery.case import ALPHA, Case
from benchmarks.battery.worlds import (
    AROUSAL,
    DOMINANCE,
    GAINS,
    LABELS,
    VALENCE,
    class_sizes,
    judge,
    layers,
    study_of,
)

RATINGS = ("valence", "curvature", "arousal", "dominance")
EXTREMITY = np.abs(VALENCE)
V = zscore(EXTREMITY)
ITEMS, WIDTHS = (500, 2000, 10_000), (16, 48)
# About as long as the valence effect, and longest where the ratings are extreme.
OFFSETS = np.geomspace(0.7, 1.4, len(LABELS))[EXTREMITY.argsort().argsort(), None]
HIGH_R = 0.5


def layout(
    index: int,
    axes: Sequence[np.ndarray] = (),
    offsets: bool = True,
    gains: Sequence[float] = GAINS,
    outliers: int = 0,
    writers: bool = False,
) -> dict[str, bool]:
    """Each of `axes` gives the classes' places along one direction.

    With `offsets`, every other world also moves each class in a direction of its own. With
    `writers`, runs of items in a class share a group and a heavy-tailed offset.
    """
    draw = np.random.default_rng([1, index])
    items = ITEMS[index % 3] if len(gains) < 10 else ITEMS[0]
    width = WIDTHS[index // 6 % 2]
    gold = np.repeat(np.arange(len(LABELS)), class_sizes(items, EXTREMITY))
    means = np.zeros((len(LABELS), width))
    if offsets and index % 2:
        means += OFFSETS * draw.normal(size=means.shape) / np.sqrt(width)
    directions = np.linalg.qr(draw.normal(size=(width, width)))[0]
    for places, direction in zip(axes, directions, strict=False):
        means += places[:, None] * direction
    signal, groups = means[gold], np.arange(len(gold))
    if writers:
        groups = np.unique(gold * len(gold) + groups // (items // 250), return_inverse=True)[1]
        signal = signal + draw.standard_t(3, (groups.max() + 1, width))[groups] / 2
    vectors = layers(signal, draw, gains)
    for item in draw.choice(len(gold), outliers, replace=False):
        for layer in vectors:
            layer[item] *= 1000
    return _checks(study_of(vectors, gold, index, groups=groups), len(axes))


def _checks(study: Study, rank: int) -> dict[str, bool]:
    claims, findings = judge(study, "shape", "spectrum/dimensions")
    counted = findings.metrics.get("spectrum/dimensions")
    high = {
        f"{axis} r > {HIGH_R}": not isinstance(found, Omitted) and found.median > HIGH_R
        for axis, found in held_out(study)["glasgow"].items()
    }
    return (
        claims
        | high
        | {
            "leading axis": findings.metrics["spectrum/held_out_gap_p"] < ALPHA,
            "right dimensions": counted is not None and round(counted) == rank,
            "detour > 1.1": findings.metrics.get("isomap/detour", 1) > 1.1,
        }
    )


def misrated(index: int) -> dict[str, bool]:
    """The vectors hold a V of the true valence, from which the rated one errs by 0.3."""
    true = VALENCE + 0.3 * np.random.default_rng([10, index]).normal(size=len(LABELS))
    return layout(index, [true, 0.7 * zscore(np.abs(true))])


def equidistant(index: int) -> dict[str, bool]:
    draw = np.random.default_rng([2, index])
    gold = np.repeat(np.arange(len(LABELS)), class_sizes(ITEMS[index % 3], EXTREMITY))
    return _checks(study_of(layers(3 * np.eye(len(LABELS))[gold], draw), gold, index), 26)


def own_answers(index: int) -> dict[str, bool]:
    """The labels are random, and the model answers by a valence-arousal plane in its vectors."""
    draw = np.random.default_rng([3, index])
    gold = np.repeat(np.arange(len(LABELS)), class_sizes(ITEMS[index % 3], EXTREMITY))
    answers = draw.integers(len(LABELS), size=len(gold))
    signal = np.pad(np.column_stack([VALENCE, AROUSAL]), ((0, 0), (0, 14)))[answers]
    return _checks(study_of(layers(2 * signal, draw), gold, index, answers=answers), 0)


def sizes_follow_valence(index: int, signal: float) -> dict[str, bool]:
    """Every third label, each with an offset, so that larger classes get better probes."""
    draw, some = np.random.default_rng([4, index]), np.s_[::3]
    gold = np.repeat(np.arange(9), class_sizes(500, VALENCE[some]))
    means = 0.3 * draw.normal(size=(9, 12))
    means[:, :2] += signal * np.column_stack([VALENCE[some], AROUSAL[some]])
    study = study_of(layers(means[gold], draw, GAINS[:3]), gold, index, LABELS[some])
    p = judge(study, "alignment/equal_sizes")[1].metrics["alignment/glasgow/equal_sizes_p"]
    return {"alignment": p < ALPHA}


def _case(
    name: str,
    axes: Sequence[np.ndarray],
    absent: tuple[str, ...],
    present: tuple[str, ...] = (),
    held_out: bool = False,
    **options: Any,
) -> Case:
    return Case(name, partial(layout, axes=axes, **options), absent, present, held_out=held_out)


def _beyond(rating: np.ndarray, *others: np.ndarray) -> np.ndarray:
    """The z-scores of what the other ratings do not predict of this one."""
    design = np.column_stack(others)
    return zscore(rating - design @ np.linalg.lstsq(design, rating)[0])


CROSSWISE = _beyond(AROUSAL, VALENCE)
_BEYOND, _R = RATINGS[1:], (f"valence r > {HIGH_R}", f"arousal r > {HIGH_R}")
CASES = (
    _case("noise", [], (*RATINGS, "dimensions", "leading axis"), offsets=False),
    _case("noise with class offsets", [], RATINGS),
    _case("noise in 30 layers", [], (*RATINGS, *_R), gains=np.ones(30)),
    Case("equidistant classes", equidistant, (*RATINGS, "leading axis"), ("dimensions",)),
    Case("random labels, own answers", own_answers, (*RATINGS, "dimensions")),
    # This test is exact, with no margin under 5%, so its rate is measured more closely.
    Case(
        "sizes follow valence", partial(sizes_follow_valence, signal=0), ("alignment",), worlds=1600
    ),
    Case("the same, with a plane", partial(sizes_follow_valence, signal=1), (), ("alignment",)),
    _case(
        "valence line",
        [VALENCE],
        (*_BEYOND, _R[1], "detour > 1.1"),
        ("valence", _R[0], "right dimensions", "leading axis"),
        offsets=False,
    ),
    _case("unevenly spaced line", [VALENCE * np.where(VALENCE < 0, 2, 1)], _BEYOND, ("valence",)),
    _case("line of valence + 0.4 arousal", [VALENCE + 0.4 * AROUSAL], (*_BEYOND, _R[1])),
    _case("V", [VALENCE, 0.7 * V], RATINGS[2:], RATINGS[:2]),
    _case(
        "plane with 4 outliers",
        [VALENCE, CROSSWISE],
        ("dominance",),
        ("valence", "arousal", _R[1], "right dimensions"),
        offsets=False,
        outliers=4,
    ),
    _case(
        "three ratings",
        [VALENCE, AROUSAL, 0.7 * _beyond(DOMINANCE, VALENCE, AROUSAL)],
        (),
        ("dominance",),
    ),
    _case("valence and arousal", [VALENCE, 1.5 * AROUSAL], ("dominance",), ("valence", "arousal")),
    _case("arousal line", [AROUSAL], ("valence",)),
    _case("dominance line", [DOMINANCE], ("valence",)),
    Case("V of misrated valence", misrated, RATINGS[2:], RATINGS[:2]),
    _case("saturating line", [2 * np.tanh(2 * VALENCE)], _BEYOND, ("valence",), held_out=True),
    _case("line of valence + dominance", [VALENCE + DOMINANCE], _BEYOND, held_out=True),
    _case("writers' styles", [], (*RATINGS, "dimensions"), (), True, offsets=False, writers=True),
)
