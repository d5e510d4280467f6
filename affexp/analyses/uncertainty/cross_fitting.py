"""Fit the confidence model and its rival so that nothing behind a score has seen the item's fold.

A fold's training items are split into parts. Each part is scored by readouts of the other parts,
and the calibrator is fitted on those scores. The fold itself is scored by the mean of the readouts.
Calibrating on the other folds' own test scores would not do: their readouts have seen this fold.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from affexp.analyses.uncertainty.inputs import answers_of, split
from affexp.analyses.uncertainty.views import Observed, Viewer, Views, fit_viewer, observe
from affexp.data.corpus import NO_ANSWER
from affexp.errors import Undefined
from affexp.numerics.calibration.confidence import Calibrator, Evidence, fit_calibrator
from affexp.numerics.calibration.readout import fit_readouts
from affexp.numerics.parallel import side_by_side
from affexp.study.stages import Study

# With five folds the parts are the other folds, and each readout serves two folds.
PARTS = 4
MODEL_VIEWS, RIVAL_VIEWS = ("activations", "scores", "common_words"), ("bag", "scores", "words")
# For each item and label: a few float64 copies of its terms.
_CALIBRATOR_BYTES = 200

Blocks = tuple[int, ...]


@dataclass(frozen=True, eq=False)
class Readout:
    """`weights` is width x (labels + 1), and `offsets` makes the corpus's mean output 0."""

    weights: np.ndarray
    offsets: np.ndarray


@dataclass(frozen=True, eq=False)
class Scorer:
    """A readout of each view that it sees, and their calibrator."""

    readouts: dict[str, Readout]
    calibrator: Calibrator

    def score(self, views: Views, items: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """These items' confidence, and their logits of the gold label."""
        evidence = _evidence(self.readouts, views, items)
        return self.calibrator.confidence(evidence), self.calibrator.logits(evidence)


@dataclass(frozen=True, eq=False)
class CrossFit:
    """Each fold's model and rival, and the views of the corpus. Without texts there is no rival."""

    viewer: Viewer
    views: Views
    models: dict[int, Scorer]
    rivals: dict[int, Scorer]


def observe_corpus(study: Study) -> Observed:
    """All items of the study, without their gold labels."""
    readings = study.readings
    return observe(readings.layer, answers_of(study), label_scores(study), readings.texts)


def cross_fit(study: Study, corpus: Observed) -> CrossFit:
    """The scorers of every fold that has answered items, whether it is a test fold or not."""
    readings, answers = study.readings, corpus.answers
    blocks = _blocks(study, answers)
    plans = _plans(study, blocks)
    viewer = fit_viewer(corpus, study.layers)
    views = viewer.views(corpus)
    unions = sorted({others for plan in plans.values() for _, others in plan})
    readouts = _fit_readouts(study, viewer, views, blocks, unions)

    def scorer(seen: Sequence[str], plan: list[tuple[Blocks, Blocks]]) -> Scorer:
        parts = [np.flatnonzero(np.isin(blocks, part)) for part, _ in plan]
        fits = [{name: readouts[name][others] for name in seen} for _, others in plan]
        found = [_evidence(fit, views, items) for fit, items in zip(fits, parts, strict=True)]
        items = np.concatenate(parts)
        outputs = np.concatenate([evidence.outputs for evidence in found])
        evidence = Evidence(answers[items], outputs, views.features[items])
        means = {name: _mean([fit[name] for fit in fits]) for name in seen}
        return Scorer(means, fit_calibrator(evidence, readings.gold[items]))

    def scorers(names: Sequence[str]) -> dict[int, Scorer]:
        seen = [name for name in names if name in readouts]
        size = _CALIBRATOR_BYTES * len(answers) * len(readings.labels)
        fitted = side_by_side(partial(scorer, seen), list(plans.values()), size)
        return dict(zip(plans, fitted, strict=True))

    return CrossFit(
        viewer, views, scorers(MODEL_VIEWS), {} if readings.texts is None else scorers(RIVAL_VIEWS)
    )


def score_folds(
    scorers: dict[int, Scorer], views: Views, folds: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Each item's confidence and logits from its fold's scorer; NaN where it has no answer."""
    labels = len(next(iter(scorers.values())).calibrator.shares)
    confidence, logits = np.full(len(folds), np.nan), np.full((len(folds), labels), np.nan)
    for fold, scorer in scorers.items():
        items = np.flatnonzero((folds == fold) & (views.answers != NO_ANSWER))
        confidence[items], logits[items] = scorer.score(views, items)
    return confidence, logits


def label_scores(study: Study) -> tuple[np.ndarray, np.ndarray] | None:
    """The model's raw and debiased label scores, where the source has them."""
    scores = study.readings.scores
    return None if scores is None else (scores.raw, scores.debiased)


def _blocks(study: Study, answers: np.ndarray) -> np.ndarray:
    """The folds, or for two folds their quarters, numbered so that `block % folds` is the fold."""
    count = study.settings.protocol.folds
    blocks = np.where(answers == NO_ANSWER, -1, study.folds)
    if count == 2:
        for items in [np.flatnonzero(blocks == fold) for fold in range(count)]:
            blocks[items] += count * split(study, items, PARTS, stratify=True)
    return blocks


def _plans(study: Study, blocks: np.ndarray) -> dict[int, list[tuple[Blocks, Blocks]]]:
    """For each fold, the blocks of each part of its training items, and those of the others."""
    count, correct = study.settings.protocol.folds, study.readings.correct
    answered = blocks >= 0
    if any(len(set(study.folds[kind])) < 2 for kind in (correct, answered & ~correct)):
        raise Undefined(
            f"there are {correct.sum()} right and {(answered & ~correct).sum()} wrong answers, and "
            "it takes some of each in two folds to learn from one and test on another. Use more "
            "items, from more groups."
        )
    present, plans = np.unique(blocks[answered]), {}
    for fold in np.unique(present % count).tolist():
        training = present[present % count != fold]
        if len(training) < 2:
            raise Undefined(
                "the items lie in too few groups (writers, subjects or copies of a text) to fit "
                "on some, calibrate on others and test on the rest. Use more groups."
            )
        plans[fold] = [
            (tuple(part), tuple(np.setdiff1d(training, part)))
            for part in np.array_split(training, min(PARTS, len(training)))
        ]
    return plans


def _fit_readouts(
    study: Study, viewer: Viewer, views: Views, blocks: np.ndarray, unions: Sequence[Blocks]
) -> dict[str, dict[Blocks, Readout]]:
    """Each view's readouts of the gold label and of a right answer, for each union of blocks."""
    readings = study.readings
    labels = readings.gold[:, None] == np.arange(len(readings.labels))
    targets = np.column_stack([labels, readings.correct]).astype(np.float32)
    weights = {
        name: fit_readouts(x, targets, blocks, unions)
        for name, x in views.matrices.items()
        if name != "common_words"
    }
    if viewer.vocabularies:
        terms, common = (viewer.vocabularies[name].hashes for name in ("words", "common_words"))
        rows = np.searchsorted(terms, common)
        weights["common_words"] = [one[rows] for one in weights["words"]]
    centres = {name: x.mean(axis=0) for name, x in views.matrices.items()}
    return {
        name: {
            union: Readout(one, -centres[name] @ one)
            for union, one in zip(unions, fits, strict=True)
        }
        for name, fits in weights.items()
    }


def _evidence(readouts: dict[str, Readout], views: Views, items: np.ndarray) -> Evidence:
    outputs = [
        views.matrices[name][items] @ readouts[name].weights + readouts[name].offsets
        for name in sorted(readouts)
    ]
    return Evidence(views.answers[items], np.stack(outputs, axis=2), views.features[items])


def _mean(readouts: Sequence[Readout]) -> Readout:
    return Readout(
        np.mean([one.weights for one in readouts], axis=0),
        np.mean([one.offsets for one in readouts], axis=0),
    )
