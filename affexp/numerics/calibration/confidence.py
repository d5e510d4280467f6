"""From what is known without the gold label to the probability that the answer is right."""

from dataclasses import dataclass

import numpy as np
from scipy.special import entr, log_softmax, logit, softmax

from affexp.numerics.calibration.fits import (
    Logistic,
    fit_logistic,
    fit_rising,
    fit_softmax,
    left_out_log_odds,
)

# The posterior of the answer is nearly free; all else has to earn its weight. All but the label's
# penalty are for standardised columns.
POSTERIOR_PENALTY, EVIDENCE_PENALTY, LABEL_PENALTY = 0.1, 30.0, 10.0
POOL_PENALTY, LINK_PENALTY = 10.0, 1.0
_LEAST_PROBABILITY = 1e-5
# A column that varies by rounding alone must not be scaled up into evidence.
_LEAST_VARIANCE = 1e-8


@dataclass(frozen=True, eq=False)
class Evidence:
    """For each item: its answer, the `outputs` of the readouts, and other `features`.

    `outputs` is items x (labels + 1) x readouts: by how much a readout raises the chance of each
    gold label, and last, that of a right answer.
    """

    answers: np.ndarray
    outputs: np.ndarray
    features: np.ndarray

    def __getitem__(self, items: np.ndarray) -> "Evidence":
        return Evidence(self.answers[items], self.outputs[items], self.features[items])


@dataclass(frozen=True, eq=False)
class Calibrator:
    """The fitted step from `Evidence` to a calibrated confidence.

    `pool` joins the readouts and the labels' `shares` into a posterior of the gold label.
    `logistic` weighs the answer's posterior against the other evidence, and `link` turns its
    log-odds into calibrated ones.
    """

    shares: np.ndarray
    pool: np.ndarray
    logistic: Logistic
    link: Logistic

    def logits(self, evidence: Evidence) -> np.ndarray:
        """The log-posterior of each gold label up to a constant, items x labels."""
        return _terms(evidence, self.shares) @ self.pool + np.log(self.shares)

    def confidence(self, evidence: Evidence) -> np.ndarray:
        """The probability that each answer is right."""
        odds = self.logistic.log_odds(_design(evidence, self.logits(evidence)))
        return self.link.probability(two_slopes(odds))


def fit_calibrator(evidence: Evidence, gold: np.ndarray) -> Calibrator:
    """The calibrator of these items, which no readout behind their evidence may have seen."""
    labels = evidence.outputs.shape[1] - 1
    shares = (np.bincount(gold, minlength=labels) + 1) / (len(gold) + labels)
    terms = _terms(evidence, shares)
    spread = np.einsum("ijk,ijk->k", terms, terms) / terms[..., 0].size + _LEAST_VARIANCE
    pool = fit_softmax(terms, np.log(shares), gold, POOL_PENALTY * spread)

    design = _design(evidence, terms @ pool + np.log(shares))
    variances = design[:, :-labels].var(axis=0) + _LEAST_VARIANCE
    penalty = np.concatenate(
        [
            POSTERIOR_PENALTY * variances[:1],
            EVIDENCE_PENALTY * variances[1:],
            np.full(labels, LABEL_PENALTY),
        ]
    )
    correct = evidence.answers == gold
    logistic = fit_logistic(design, correct, penalty)
    odds = left_out_log_odds(logistic, design, correct, penalty)
    # A falling link would profit from stratified folds: what one fold has more of, another lacks.
    link = fit_rising(two_slopes(odds), correct, LINK_PENALTY)
    return Calibrator(shares, pool, logistic, link)


def expected_ratings(logits: np.ndarray, ratings: np.ndarray) -> np.ndarray:
    """The labels' ratings, weighted by each label's probability. NaN marks an unrated label."""
    rated = np.isfinite(ratings).all(axis=1)
    if not rated.any():
        return np.full((len(logits), ratings.shape[1]), np.nan)
    return softmax(logits[:, rated], axis=1) @ ratings[rated]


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


def two_slopes(odds: np.ndarray) -> np.ndarray:
    """The smoothed negative and positive parts, which sum to the odds."""
    return np.column_stack([-np.logaddexp(0, -odds), np.logaddexp(0, odds)])


def answer_odds(logits: np.ndarray, own: np.ndarray) -> np.ndarray:
    """The log-odds that the gold label is the answer, which `own` marks in each row."""
    return logit(softmax(logits, axis=1)[own].clip(_LEAST_PROBABILITY, 1 - _LEAST_PROBABILITY))


def _terms(evidence: Evidence, shares: np.ndarray) -> np.ndarray:
    """What `pool` weighs, items x labels x terms: each readout twice, and the prior.

    A readout estimates a difference of probabilities. The arcsinh makes that nearly the log of
    their ratio, and unlike a log, it takes estimates below 0.
    """
    raised, shares = evidence.outputs[:, :-1], shares[:, None]
    prior = np.broadcast_to(np.log(shares) - np.log(shares).mean(), (*raised.shape[:2], 1))
    return np.concatenate([raised, np.arcsinh(raised / (2 * shares)), prior], axis=2)


def _design(evidence: Evidence, logits: np.ndarray) -> np.ndarray:
    own = np.eye(logits.shape[1], dtype=bool)[evidence.answers]
    odds = answer_odds(logits, own)
    return np.column_stack([odds, evidence.outputs[:, -1], evidence.features, own])
