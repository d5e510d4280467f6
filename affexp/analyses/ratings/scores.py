"""How well the held-out predictions follow each rating, beside words, and the verdicts."""

import numpy as np
import pandas as pd

from affexp.analyses.ratings.arousal import beyond_valence
from affexp.analyses.ratings.fits import (
    Blended,
    Targets,
    blended,
    held_out_groups,
    layer_fit,
    rating_targets,
    rival_fit,
    tail_remarks,
)
from affexp.analyses.ratings.predictor import predictor_files
from affexp.analyses.rivals import rivals
from affexp.console import with_progress
from affexp.data.lexicon import PLANE
from affexp.errors import AffexpError
from affexp.numerics.inference.jackknife import Score
from affexp.results import Findings, Verdict
from affexp.study.stages import Study


def check(study: Study) -> None:
    if study.settings.analysis.steps == ("ratings",) and not study.rated:
        raise AffexpError(
            "analysis=ratings needs rated texts. Name numeric columns in dataset.rating_columns, "
            "or use dataset=emobank."
        )


def analyse(study: Study) -> Findings:
    """Nothing for a corpus without ratings, since the step is part of the default analysis."""
    if not study.rated:
        return Findings()
    targets, folds = rating_targets(study), study.folds
    fits = [layer_fit(study, layer) for layer in with_progress("Fitting ratings", study.layers)]
    models = [blended(fits, place, y, folds) for place, y in enumerate(targets.values.T)]
    rival_fits = [rival_fit(study, name) for name in rivals(study.readings)]
    findings = Findings(omitted={f"ratings/{n}/r": why for n, why in targets.unusable.items()})
    by_layer, by_item, predicted = [], [], []
    for place, name in enumerate(targets.names):
        y, level = targets.values[:, place], fits[0].means[place, folds]
        rival = blended(rival_fits, place, y, folds)
        scored = _Scored(study, name, y, models[place], rival)
        findings |= scored.findings()
        if targets.plane and place == targets.plane[1]:
            findings |= beyond_valence(study, targets, models)
        predicted.append(level + models[place].blend)
        columns = {"rated": y, "predicted": predicted[-1], "words": level + rival.each[0]}
        by_item.append(pd.DataFrame({"item": range(len(y)), "rating": name} | columns).dropna())
        by_layer.append(scored.by_layer())
    tables = {
        "ratings_layers": pd.concat(by_layer, ignore_index=True),
        "ratings_predictions": study.with_rows(pd.concat(by_item, ignore_index=True)),
    }
    if targets.plane and len(plane := _plane(targets, predicted)):
        tables["ratings_plane"] = plane
    series = {
        f"ratings_{name}_r": dict(zip(table["layer"], table["r"], strict=True))
        for name, table in zip(targets.names, by_layer, strict=True)
    }
    files = predictor_files(study, targets, fits, models, np.column_stack(predicted))
    return findings | Findings(series=series, tables=tables, files=files)


class _Scored:
    """One rating's predictions from the model and from its rivals, on the texts that have it."""

    def __init__(
        self, study: Study, name: str, y: np.ndarray, model: Blended, rival: Blended
    ) -> None:
        self._study, self._name, self._model, self._rival = study, name, model, rival
        self._known = ~np.isnan(y)
        self._y, self._groups = y[self._known], held_out_groups(study, self._known)
        self._rivals = dict(zip(rivals(study.readings), map(self._r, rival.each), strict=True))
        self._words = rival.each[0, self._known, None]

    def findings(self) -> Findings:
        study, groups, estimate = self._study, self._groups, self._groups.estimate
        score, rival = self._r(self._model.blend), self._r(self._rival.blend)
        r, over_rival = groups.estimate_r(score), estimate(score - rival)
        over_words = estimate(score - self._rivals["words"])
        metrics = {
            **r.metrics("r"),
            "items": len(self._y),
            "single_layer_r": self._r(self._model.best).value,
            **{f"{name}_r": one.value for name, one in self._rivals.items()},
            "rival_r": rival.value,
            **over_words.metrics("gain_over_words"),
            **over_rival.metrics("gain_over_rival"),
            **groups.estimate_r(self._r(self._model.blend, self._words)).metrics("partial_r"),
        }
        if study.readings.labels:
            gold = study.readings.gold[self._known]
            pair = (_within(gold, values) for values in (self._model.blend[self._known], self._y))
            metrics |= groups.estimate_r(groups.correlation(*pair)).metrics("within_labels_r")
        alpha, p = study.settings.analysis.alpha, max(r.p, over_words.p, over_rival.p)
        gains = f"gain {over_words:+.2f} over TF-IDF, {over_rival:+.2f} over all fits with no layer"
        verdicts = (
            Verdict(f"rating {self._name} present", r.p < alpha, f"held-out r = {r:.2f}", p=r.p),
            Verdict(f"rating {self._name} beyond words", p < alpha, gains, p=p),
        )
        named = {f"ratings/{self._name}/{name}": value for name, value in metrics.items()}
        return Findings(named, statements=tail_remarks(self._name, self._y), verdicts=verdicts)

    def by_layer(self) -> pd.DataFrame:
        estimate, rows = self._groups.estimate, []
        for predictions in self._model.each:
            score = self._r(predictions)
            rows.append(
                self._groups.estimate_r(score).metrics("r")
                | estimate(score - self._rivals["words"]).metrics("gain_over_words")
                | {"partial_r": self._r(predictions, self._words).value}
            )
        place = pd.DataFrame({"rating": self._name, "layer": self._study.layers})
        return place.join(pd.DataFrame(rows)).assign(
            weight=self._model.weights.mean(axis=0),
            blend_r=self._r(self._model.blend).value,
            **{f"{name}_r": one.value for name, one in self._rivals.items()},
        )

    def _r(self, predictions: np.ndarray, beyond: np.ndarray | None = None) -> Score:
        return self._groups.correlation(predictions[self._known], self._y, beyond)


def _within(gold: np.ndarray, values: np.ndarray) -> np.ndarray:
    """The values less their label's mean."""
    return values - pd.Series(values).groupby(gold).transform("mean").to_numpy()


def _plane(targets: Targets, predicted: list[np.ndarray]) -> pd.DataFrame:
    table = pd.DataFrame({"item": range(len(targets.values))})
    for axis, place in zip(PLANE, targets.plane or (), strict=True):
        table[f"rated_{axis}"], table[axis] = targets.values[:, place], predicted[place]
    return table.dropna()
