"""Confidence without gold labels: how well it tells right answers, beside simpler scores."""

from dataclasses import replace

import numpy as np
import pandas as pd
from scipy.special import entr, softmax

from affexp.analyses.caching import cached
from affexp.analyses.uncertainty.cross_fitting import cross_fit, label_scores
from affexp.analyses.uncertainty.detection import ASSESSMENT_KEYS, assess
from affexp.analyses.uncertainty.margins import on_correct_items
from affexp.analyses.uncertainty.predictor import CARD_FILE, WEIGHTS_FILE, write_card
from affexp.data.lexicon import PLANE
from affexp.numerics.calibration.detection import auc, auc_within, brier, calibration_curve, risk_at
from affexp.results import Findings
from affexp.study.stages import Study

COVERAGE = np.arange(1, 101) / 100


def analyse(study: Study) -> Findings:
    findings = _compute(on_correct_items(study)[0])
    rows = {"confidence_items": study.with_rows(findings.tables["confidence_items"])}
    findings = replace(findings, tables=findings.tables | rows)
    if study.prompted is None:
        return replace(findings, files={})
    # Not cached with the weights: the model's folder may have moved since they were fitted.
    card = write_card(
        study.prompted,
        study.readings.labels,
        study.primary_norms.name,
        findings.files[WEIGHTS_FILE],
    )
    return findings | Findings(files={CARD_FILE: card})


def _ratings(study: Study) -> np.ndarray:
    """Labels x 2 in the primary set, with NaN if unrated; all NaN where too few are rated."""
    known, labels = study.primary_norms.on(PLANE), study.readings.labels
    ratings = np.full((len(labels), len(PLANE)), np.nan)
    if len(known) >= max(2, len(labels) / 2):
        for label, values in known.items():
            ratings[labels.index(label)] = values
    return ratings


@cached("norms", "protocol.debias", *ASSESSMENT_KEYS)
def _compute(study: Study) -> Findings:
    readings, answers, ratings = study.readings, on_correct_items(study)[1], _ratings(study)
    table, predictor = cross_fit(study, answers, ratings)
    items, confidence = table["item"].to_numpy(), table["confidence"].to_numpy()
    correct = readings.correct[items]
    baselines = _model_baselines(study, answers, items)
    baselines["base_rate"] = _base_rate(study, answers, items)
    rivals = {name: scores for name, scores in baselines.items() if name == "softmax"}
    findings = assess(study, "confidence", items, confidence, **rivals)

    scores = {"confidence": confidence} | baselines
    risks = {name: risk_at(values, correct, COVERAGE) for name, values in scores.items()}
    metrics = {"accuracy": correct.mean(), "aurc": risks["confidence"].mean()}
    for name, values in baselines.items():
        metrics |= {f"{name}_auc": auc(values, correct), f"{name}_aurc": risks[name].mean()}
        if name != "entropy":
            bins = calibration_curve(values, correct, study.settings.analysis.ece_bins)
            metrics |= {f"{name}_ece": bins.ece, f"{name}_brier": brier(values, correct)}
    omitted = {}
    if not rivals:
        omitted["confidence/softmax"] = (
            "ready-made vectors come without label scores, so there is no top probability or "
            "entropy to compare with. Read texts with a model."
        )
    shown = table.assign(answer=np.array(readings.labels)[answers[items]], correct=correct)
    return (
        findings
        | Findings(
            {f"confidence/{name}": value for name, value in metrics.items()},
            tables={
                "confidence_items": shown.dropna(axis="columns"),
                "risk_coverage": pd.DataFrame({"coverage": COVERAGE} | risks),
            },
            omitted=omitted,
            files={WEIGHTS_FILE: predictor.to_bytes()},
        )
        | _within_labels(shown, rivals)
        | _affect(table, ratings[readings.gold[items]])
    )


def _model_baselines(study: Study, answers: np.ndarray, items: np.ndarray) -> dict[str, np.ndarray]:
    """The model's own certainty. Each baseline is read in the way that gives it the best AUC."""
    if (scores := label_scores(study)) is None:
        return {}
    correct = study.readings.correct[items]
    chances = [softmax(values[items].astype(float), axis=1) for values in scores]
    answered = [chance[np.arange(len(items)), answers[items]] for chance in chances]
    candidates = {
        "softmax": [chance.max(axis=1) for chance in chances] + answered,
        "entropy": [-entr(chance).sum(axis=1) for chance in chances],
    }
    return {
        name: max(options, key=lambda values: auc(values, correct))
        for name, options in candidates.items()
    }


def _base_rate(study: Study, answers: np.ndarray, items: np.ndarray) -> np.ndarray:
    """How often each item's answer is right in the other folds, drawn toward the overall rate."""
    folds, correct = study.selection.folds, study.readings.correct
    rates = np.empty(len(items))
    for fold in study.selection.test_folds:
        given = (answers == np.arange(len(study.readings.labels))[:, None]) & (folds != fold)
        right, total = (given & correct).sum(axis=1), given.sum(axis=1)
        here = folds[items] == fold
        rates[here] = ((right + right.sum() / total.sum()) / (total + 1))[answers[items[here]]]
    return rates


def _within_labels(shown: pd.DataFrame, rivals: dict[str, np.ndarray]) -> Findings:
    """Among items with the same answer, no base rate can help."""
    table = shown.groupby("answer").agg(
        items=("item", "size"), accuracy=("correct", "mean"), confidence=("confidence", "mean")
    )
    correct, answers = shown["correct"].to_numpy(), shown.groupby("answer").ngroup().to_numpy()
    scores = {"auc": shown["confidence"].to_numpy()}
    scores |= {f"{name}_auc": values for name, values in rivals.items()}
    means = {}
    for name, values in scores.items():
        table[name], means[f"confidence/{name}_within_labels"] = auc_within(
            values, correct, answers
        )
    tables = {"confidence_labels": table.reset_index()}
    if table["auc"].isna().all():
        reason = "no label is the answer of both right and wrong items. Use more items."
        return Findings(tables=tables, omitted={"confidence/auc_within_labels": reason})
    return Findings(means, tables=tables)


def _affect(table: pd.DataFrame, gold_ratings: np.ndarray) -> Findings:
    """How closely the valence and arousal estimates follow the ratings of the gold labels."""
    metrics, omitted = {}, {}
    for axis, truth in zip(PLANE, gold_ratings.T, strict=True):
        both = pd.DataFrame({"estimate": table[axis], "truth": truth})
        if np.isfinite(r := both.corr().iloc[0, 1]):
            metrics[f"confidence/{axis}_r"] = r
        else:
            omitted[f"confidence/{axis}_r"] = (
                f"there is no {axis} estimate unless at least half of the labels have ratings "
                "in the primary norms, and these differ. Give more labels a word with norms.words."
            )
    return Findings(metrics, omitted=omitted)
