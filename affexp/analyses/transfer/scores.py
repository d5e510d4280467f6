"""Score the second corpus with readouts that were fitted, chosen and frozen on the run's own."""

from dataclasses import replace
from functools import lru_cache

import numpy as np
import pandas as pd

from affexp.analyses.caching import cached
from affexp.analyses.ratings.fits import tail_remarks
from affexp.analyses.rivals import rival_vectors, rivals
from affexp.analyses.transfer.cosines import cosine_findings, label_cosines
from affexp.analyses.transfer.second import Second, read_second, second_corpus
from affexp.analyses.transfer.tasks import Task, label_task, layer_readout, rating_task, vectors_of
from affexp.analyses.verdicts.effects import selection_note
from affexp.console import with_progress
from affexp.data.corpus import FeatureSet
from affexp.errors import AffexpError
from affexp.numerics.inference.agreement import agreement_p
from affexp.numerics.inference.jackknife import Score
from affexp.numerics.ridge.fits import FrozenFit, frozen_fit
from affexp.results import Findings, Omitted, Verdict, attempt
from affexp.study.activations import Activations
from affexp.study.stages import Study

_RIVALS = {"joint": "embeddings with length"}


def check(study: Study) -> None:
    own, other = study.source, second_corpus(study).source
    if isinstance(own, FeatureSet) and isinstance(other, FeatureSet):
        shapes = [(len(one.layers), one.layers[0].shape[1]) for one in (own, other)]
        if shapes[0] != shapes[1]:
            raise AffexpError(
                f"The run's vectors have {shapes[0]} as layers and width, and those of "
                f"transfer.path {shapes[1]}. Both must come from the same model."
            )


def analyse(study: Study) -> Findings:
    return transfer_to(study, second_corpus(study))


def transfer_to(study: Study, second: Second) -> Findings:
    """The findings for the shared labels and for each shared rating."""
    readings = read_second(study, second)
    tasks = {name: attempt(rating_task, study, second, name) for name in second.ratings}
    if study.readings.labels and (readings.labels or not tasks):
        tasks = {"": attempt(label_task, study, second)} | tasks
    notices = (*getattr(second.source, "notices", ()), *readings.notices)
    findings = Findings(
        {"transfer/overlap": second.overlap} if readings.texts and study.readings.texts else {},
        omitted={
            f"transfer/ratings/{name}/r": "the second corpus has no such rating, or too few "
            "texts with it. Name its column in transfer.rating_columns."
            for name in study.rated
            if name not in tasks
        },
        statements=(
            *_remarks(second),
            *(f"Second corpus: {one}" for one in dict.fromkeys(notices)),
        ),
    )
    curves = []
    for name, task in tasks.items():
        if isinstance(task, Omitted):
            metric = f"transfer/ratings/{name}/r" if name else "transfer/auc"
            verdict = Verdict(f"{_claim(name)} present", None, task.reason)
            findings |= Findings(omitted={metric: task.reason}, verdicts=(verdict,))
        else:
            found = _findings(study, readings, task)
            curves.append(found.tables.pop("transfer_layers"))
            findings |= found
    tables = {"transfer_layers": pd.concat(curves, ignore_index=True)} if curves else {}
    return findings | Findings(tables=tables)


def _remarks(second: Second) -> list[str]:
    remarks = []
    if second.overlap:
        remarks.append(f"Transfer leaves out {second.overlap:,} texts that occur in both corpora.")
    if forms := [f"{word} as {label}" for label, word in second.words.items() if word != label]:
        remarks.append(f"Transfer reads the second corpus's {', '.join(forms)}.")
    if second.unshared and second.words:
        remarks.append(
            f"The second corpus's {', '.join(second.unshared)} match no label or are too rare "
            "(transfer.label_map can rename them)."
        )
    return remarks


def _claim(rating: str | None) -> str:
    return f"transfer of {rating}" if rating else "transfer"


def _own(study: Study) -> object:
    return study.readings.key, study.readings.texts, study.folds, study.layers


@cached("analysis.alpha", "analysis.permutations", "analysis.items", data=_own)
def _findings(study: Study, second: Activations, task: Task) -> Findings:
    # The readout and the cosines share one load of the run's layer.
    study = study.on(replace(study.readings, layer=lru_cache(maxsize=1)(study.readings.layer)))
    fits, curve, cosines = {}, {}, {}
    for layer in with_progress(_claim(task.rating).capitalize(), study.layers):
        fits[layer] = layer_readout(study, task.targets, layer)
        vectors = vectors_of(second, layer)
        curve[layer] = task.value(task.predict(fits[layer], vectors))
        if not task.rating:
            cosines[layer] = label_cosines(vectors_of(study.readings, layer), vectors, task)
    # The second corpus has no say in this choice.
    layer = min(fits, key=lambda layer: fits[layer].errors.mean())
    chosen = vectors_of(second, layer)
    scores = {"model": task.scores(task.predict(fits[layer], chosen))}
    for name in rivals(study.readings, second):
        own, other = rival_vectors(name, study.readings, second)
        scores[name] = task.scores(task.predict(frozen_fit(own, task.targets, study.folds), other))
    means = {name: Score.mean(each) for name, each in scores.items()}
    model, metric = means.pop("model"), task.metric
    beside = {f"{name}_{metric}": score.value for name, score in means.items()}
    judged = _judge(study, task, model, means, _agreement(study, chosen, task, fits[layer], layer))
    metrics = judged.metrics | beside | {"layer": layer, "items": len(task.items)}
    family = f"transfer/ratings/{task.rating}" if task.rating else "transfer"
    series = f"transfer_{task.rating}_r" if task.rating else "transfer_auc"
    columns = {"layer": study.layers, "value": list(curve.values())}
    table = pd.DataFrame({"rating": task.rating or "", "metric": metric} | columns).assign(
        chosen=np.equal(study.layers, layer), **{name: one.value for name, one in means.items()}
    )
    findings = replace(
        judged,
        metrics={f"{family}/{name}": value for name, value in metrics.items()},
        series={series: curve},
        tables={"transfer_layers": table},
    )
    if task.rating:
        remarks = tail_remarks(f"the second corpus's {task.rating}", task.truth[:, 0])
        return replace(findings, statements=remarks)
    labels = pd.DataFrame({"label": task.names, "items": task.truth.sum(axis=0, dtype=int)})
    for name, each in scores.items():
        labels["auc" if name == "model" else f"{name}_auc"] = [one.value for one in each]
    findings |= Findings({"transfer/labels": len(labels)}, tables={"transfer_labels": labels})
    return findings | cosine_findings(cosines, task, layer)


def _agreement(study: Study, second: np.ndarray, task: Task, fit: FrozenFit, layer: int) -> float:
    fitted = ~np.isnan(task.targets[:, 0])
    return agreement_p(
        vectors_of(study.readings, layer)[fitted],
        task.targets[fitted],
        fit.weights[task.columns],
        second[task.items],
        task.truth,
        study.settings.analysis.permutations,
        study.settings.seed,
    )


def _judge(
    study: Study, task: Task, model: Score, others: dict[str, Score], agreement: float
) -> Findings:
    """The two verdicts, with their metrics under short names."""
    alpha, claim = study.settings.analysis.alpha, _claim(task.rating)
    score = (
        task.groups.estimate_r(model)
        if task.rating
        else task.groups.estimate_auc(model, task.rarest)
    )
    p, note = max(score.p, agreement), "" if task.rating else selection_note(study)
    shown = "r" if task.rating else f"AUC over {len(task.names)} labels"
    evidence = f"{shown} = {score:.2f}; p = {agreement:.2g} against random readouts{note}"
    present = Verdict(f"{claim} present", p < alpha, evidence, p=p)
    metrics = score.metrics(task.metric) | {"p": p}
    if not others:
        reason = "the vectors come without texts. Add `texts` to both files of features."
        return Findings(metrics, verdicts=(present, Verdict(f"{claim} beyond words", None, reason)))
    gains = {name: task.groups.estimate(model - other) for name, other in others.items()}
    p = max(p, *(gain.p for gain in gains.values()))
    closest = max(gains, key=lambda name: gains[name].p)
    named = dict.fromkeys(("words", closest))
    evidence = "gain " + ", ".join(
        f"{gains[name]:+.2f} over {_RIVALS.get(name, name)}" for name in named
    )
    beyond = Verdict(f"{claim} beyond words", p < alpha, evidence + note, p=p)
    return Findings(metrics | gains["words"].metrics("gain_over_words"), verdicts=(present, beyond))
