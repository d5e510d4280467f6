"""From what is known without the gold label to the probability that the answer is right."""

from dataclasses import dataclass

import numpy as np
from scipy.special import entr, log_softmax, logit, softmax

from affexp.numerics.calibration.fits import (
    Logistic,
    fit_logistic,
    fit_rising,
    fit_sharpness,
    left_out_log_odds,
)
from affexp.numerics.scaling import standardizer

# The readout's verdict is nearly free; all else has to earn its weight, on standardised columns.
READOUT_PENALTY, EVIDENCE_PENALTY, LABEL_PENALTY = 0.1, 30.0, 10.0
LINK_PENALTY = 1.0
_LEAST_PROBABILITY = 1e-5
# A column that varies by rounding alone must not be scaled up into evidence.
_LEAST_VARIANCE = 1e-8


@dataclass(frozen=True, eq=False)
class Evidence:
    """For each item: its answer, the readout's `logits` of all labels, and `features`.

    The features are the summaries of its margins and of the model's label scores.
    """

    answers: np.ndarray
    logits: np.ndarray
    features: np.ndarray

    def __getitem__(self, items: np.ndarray) -> "Evidence":
        return Evidence(self.answers[items], self.logits[items], self.features[items])


@dataclass(frozen=True, eq=False)
class Calibrator:
    """`logistic` weighs the evidence, and `link` bends its log-odds into calibrated ones."""

    sharpness: float
    log_prior: np.ndarray
    logistic: Logistic
    link: Logistic

    def confidence(self, evidence: Evidence) -> np.ndarray:
        odds = self.logistic.log_odds(_design(evidence, self.sharpness, self.log_prior))
        return self.link.probability(_two_slopes(odds))

    def expected(self, evidence: Evidence, ratings: np.ndarray) -> np.ndarray:
        """The labels' ratings, weighted by each label's probability. NaN marks an unrated label."""
        rated = np.isfinite(ratings).all(axis=1)
        if not rated.any():
            return np.full((len(evidence.answers), ratings.shape[1]), np.nan)
        logits = self.sharpness * evidence.logits + self.log_prior
        return softmax(logits[:, rated], axis=1) @ ratings[rated]


def fit_calibrator(evidence: Evidence, log_prior: np.ndarray, gold: np.ndarray) -> Calibrator:
    """The items must be ones that no probe or readout behind their evidence has seen."""
    sharpness = fit_sharpness(evidence.logits, log_prior, gold)
    design = _design(evidence, sharpness, log_prior)
    variances = standardizer(design[:, : -len(log_prior)])[1] ** 2 + _LEAST_VARIANCE
    penalty = np.concatenate(
        [
            READOUT_PENALTY * variances[:1],
            EVIDENCE_PENALTY * variances[1:],
            np.full(len(log_prior), LABEL_PENALTY),
        ]
    )
    correct = evidence.answers == gold
    logistic = fit_logistic(design, correct, penalty)
    odds = left_out_log_odds(logistic, design, correct, penalty)
    # A falling link would profit from stratified folds: what one part has more of, another lacks.
    link = fit_rising(_two_slopes(odds), correct, LINK_PENALTY)
    return Calibrator(sharpness, log_prior, logistic, link)


def summarise_scores(
    scores: tuple[np.ndarray, np.ndarray] | None, answers: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """From the raw and the debiased label scores: the debiased log-probabilities, and features.

    The features are the answer's log-probability and lead, and the entropy, of both kinds. Without
    scores, neither array has columns.
    """
    if scores is None:
        return np.empty((len(answers), 0)), np.empty((len(answers), 0))
    raw, debiased = (log_softmax(values.astype(float), axis=1) for values in scores)
    own = np.eye(raw.shape[1], dtype=bool)[answers]
    features = []
    for logs in (raw, debiased):
        rival = logs.max(axis=1, where=~own, initial=-np.inf)
        features += [logs[own], logs[own] - rival, entr(np.exp(logs)).sum(axis=1)]
    return debiased, np.column_stack(features)


def _two_slopes(odds: np.ndarray) -> np.ndarray:
    """The smoothed negative and positive parts, which sum to the odds."""
    return np.column_stack([-np.logaddexp(0, -odds), np.logaddexp(0, odds)])


def _design(evidence: Evidence, sharpness: float, log_prior: np.ndarray) -> np.ndarray:
    own = np.eye(len(log_prior), dtype=bool)[evidence.answers]
    posterior = softmax(sharpness * evidence.logits + log_prior, axis=1)
    agreed = posterior[own].clip(_LEAST_PROBABILITY, 1 - _LEAST_PROBABILITY)
    return np.column_stack([logit(agreed), evidence.features, own])
