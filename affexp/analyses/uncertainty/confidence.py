"""Confidence without gold labels: how well it tells right answers, beside simpler scores."""

from dataclasses import replace

import numpy as np
import pandas as pd
from scipy.special import entr, softmax

from affexp.analyses.caching import cached
from affexp.analyses.cards import to_bytes, with_card
from affexp.analyses.uncertainty.cross_fitting import (
    CrossFit,
    cross_fit,
    label_scores,
    observe_corpus,
    score_folds,
)
from affexp.analyses.uncertainty.detection import ASSESSMENT_KEYS, NO_INTERVAL, assess, gain
from affexp.analyses.uncertainty.own_texts import OwnTexts
from affexp.analyses.uncertainty.predictor import FORMAT, STEM, Predictor
from affexp.data.corpus import NO_ANSWER
from affexp.data.lexicon import PLANE
from affexp.errors import Undefined
from affexp.numerics.calibration.confidence import expected_ratings
from affexp.numerics.calibration.detection import auc, auc_within, brier, calibration_curve, risk_at
from affexp.results import Findings, Verdict
from affexp.study.stages import Study

CLAIM = "confidence beyond words"
COVERAGE = np.arange(1, 101) / 100
_NO_TEXTS = "the vectors come without texts, so there is no rival that reads words. Add `texts`."


def analyse(study: Study) -> Findings:
    findings = _compute(study)
    rows = {"confidence_items": study.with_rows(findings.tables["confidence_items"])}
    findings = replace(findings, tables=findings.tables | rows)
    if study.prompted is None:
        return replace(findings, files={})
    # Not cached with the weights: the model's folder may have moved since they were fitted.
    said = {"format": FORMAT, "norms": study.primary_norms.name}
    return replace(findings, files=with_card(STEM, findings.files[STEM], study, **said))


def _data(study: Study) -> object:
    """Unlike `Study.key`, this needs no kept classes, and covers the texts and label scores."""
    readings = study.readings
    items = (readings.labels, readings.gold, readings.groups, readings.answers, readings.texts)
    return readings.key, items, label_scores(study), study.layers, study.folds


@cached("norms", "protocol.folds", "protocol.cross_validate", *ASSESSMENT_KEYS, data=_data)
def _compute(study: Study) -> Findings:
    return evaluate(study, cross_fit(study, observe_corpus(study)))


def evaluate(study: Study, fit: CrossFit) -> Findings:
    """The metrics, tables and verdict of the study's fitted models, and the predictor's weights."""
    readings, answers, ratings = study.readings, fit.views.answers, _ratings(study)
    items = _tested(study, answers)
    correct = readings.correct[items]
    held_out, logits = score_folds(fit.models, fit.views, study.folds)
    results = np.column_stack([held_out, expected_ratings(logits, ratings)])
    confidence = held_out[items]

    baselines = _model_baselines(study, answers, items)
    if fit.rivals:
        baselines = {"words": score_folds(fit.rivals, fit.views, study.folds)[0][items]} | baselines
    baselines["base_rate"] = _base_rate(study, answers, items)
    rivals = {name: values for name, values in baselines.items() if name in ("words", "softmax")}
    omitted = {} if fit.rivals else {"confidence/gain_over_words": _NO_TEXTS}
    if "softmax" not in rivals:
        omitted["confidence/softmax"] = (
            "ready-made vectors come without label scores, so there is no top probability or "
            "entropy to compare with. Read texts with a model."
        )

    table = pd.DataFrame(
        {"item": items, "fold": study.folds[items]}
        | dict(zip(("confidence", *PLANE), results[items].T, strict=True))
        | {"words_confidence": rivals.get("words", np.nan)}
        | {"answer": np.array(readings.labels)[answers[items]], "correct": correct}
    )
    return (
        assess(study, "confidence", items, confidence, **rivals)
        | _compare(study, correct, confidence, baselines)
        | Findings(
            tables={"confidence_items": table.dropna(axis="columns")},
            omitted=omitted,
            files=_weights(study, fit, ratings, results),
            verdicts=(_verdict(study, items, confidence, rivals.get("words")),),
        )
        | _within_labels(table, rivals)
        | _affect(table, ratings[readings.gold[items]])
    )


def _tested(study: Study, answers: np.ndarray) -> np.ndarray:
    tested = (study.folds == 0) | study.settings.protocol.cross_validate
    items = np.flatnonzero(tested & (answers != NO_ANSWER))
    if len(set(study.readings.correct[items])) < 2:
        raise Undefined(
            "the test fold lacks right or wrong answers. Set protocol.cross_validate=true."
        )
    return items


def _verdict(
    study: Study, items: np.ndarray, confidence: np.ndarray, words: np.ndarray | None
) -> Verdict:
    if words is None:
        return Verdict(CLAIM, None, _NO_TEXTS)
    value, interval = gain(study, items, confidence, words)
    if interval is None:
        return Verdict(CLAIM, None, NO_INTERVAL)
    (low, high), rival = interval, auc(words, study.readings.correct[items])
    evidence = f"AUC {rival + value:.3f} against {rival:.3f}: {value:+.4f} [{low:.4f}, {high:.4f}]"
    return Verdict(CLAIM, low > 0, evidence)


def _weights(
    study: Study, fit: CrossFit, ratings: np.ndarray, results: np.ndarray
) -> dict[str, bytes]:
    """The first fold's model as a file. The rival's vocabulary, with its rare terms, stays out."""
    readings, answers = study.readings, fit.views.answers
    if readings.texts is None or readings.scores is None:
        return {}
    answered = np.flatnonzero(answers != NO_ANSWER)
    texts = [readings.texts[item] for item in answered]
    own = OwnTexts.of(texts, answers[answered], results[answered])
    common = {"common_words": fit.viewer.vocabularies["common_words"]}
    viewer, scorer = replace(fit.viewer, vocabularies=common), fit.models[min(fit.models)]
    return {STEM: to_bytes(Predictor(viewer, scorer, own, ratings, readings.scores.bias))}


def _compare(
    study: Study, correct: np.ndarray, confidence: np.ndarray, baselines: dict[str, np.ndarray]
) -> Findings:
    """Each baseline's metrics, and the risk-coverage curves."""
    scores = {"confidence": confidence} | baselines
    risks = {name: risk_at(values, correct, COVERAGE) for name, values in scores.items()}
    metrics = {"accuracy": correct.mean(), "aurc": risks["confidence"].mean()}
    for name, values in baselines.items():
        metrics |= {f"{name}_auc": auc(values, correct), f"{name}_aurc": risks[name].mean()}
        if name != "entropy":
            bins = calibration_curve(values, correct, study.settings.analysis.ece_bins)
            metrics |= {f"{name}_ece": bins.ece, f"{name}_brier": brier(values, correct)}
    return Findings(
        {f"confidence/{name}": value for name, value in metrics.items()},
        tables={"risk_coverage": pd.DataFrame({"coverage": COVERAGE} | risks)},
    )


def _ratings(study: Study) -> np.ndarray:
    """Labels x 2 in the primary set, with NaN if unrated; all NaN where too few are rated."""
    known, labels = study.primary_norms.on(PLANE), study.readings.labels
    ratings = np.full((len(labels), len(PLANE)), np.nan)
    if len(known) >= max(2, len(labels) / 2):
        for label, values in known.items():
            ratings[labels.index(label)] = values
    return ratings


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
    folds, correct = study.folds, study.readings.correct
    rates = np.empty(len(items))
    for fold in np.unique(folds[items]):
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
