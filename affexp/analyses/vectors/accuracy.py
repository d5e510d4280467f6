"""Do the vectors name the emotion of unseen texts, and better than the words do?"""

import numpy as np

from affexp.analyses.caching import cached
from affexp.analyses.vectors.embeddings import embedding_hits
from affexp.analyses.vectors.extraction import layer_of, neutral_components, vectors_key
from affexp.analyses.verdicts.baselines import tfidf_vectors
from affexp.analyses.verdicts.effects import selection_note
from affexp.numerics.vectors.contrasts import balanced_mean, held_out_hits, means_of, nearest_hits
from affexp.results import Findings, Verdict, by_layer
from affexp.study.stages import Study

CLAIM = "vector accuracy beyond words"
_RIVALS = {"words": "TF-IDF", "embeddings": "input embeddings", "length": "length"}


def analyse(study: Study) -> Findings:
    layer, members, rivals = layer_of(study), tested_members(study), _rival_hits(study)
    if rivals and study.readings.embeddings is not None:
        rivals["embeddings"] = embedding_hits(study)
    layers = layer_hits(study)
    hits = layers[study.layers.index(layer)]
    # Within one group, a class shows nothing of how groups vary.
    spread = all(len(set(study.readings.groups[items])) > 1 for items in members)

    def estimate(name: str, values: np.ndarray, least: float) -> tuple[dict[str, float], float]:
        alpha = study.settings.analysis.alpha
        mean, reach, p = balanced_mean(values, members, study.readings.groups, alpha)
        ends = {f"{name}_low": max(mean - reach, least), f"{name}_high": min(mean + reach, 1)}
        return {name: mean} | (ends if spread else {}), p

    metrics = estimate("vectors/accuracy", hits, 0)[0] | {"vectors/chance": 1 / len(members)}
    accuracies = {name: means_of(rival, members).mean() for name, rival in rivals.items()}
    metrics |= {f"vectors/{name}_accuracy": value for name, value in accuracies.items()}
    series = {"vectors_accuracy": by_layer(study.layers, means_of(layers.T, members).mean(axis=0))}
    table = Findings(series=series).layers.rename(columns={"vectors_accuracy": "accuracy"})
    table = table.assign(**accuracies, chance=1 / len(members))
    findings = Findings(metrics, series, {"vector_accuracy": table})
    if "words" not in rivals:
        reason = "these vectors come without texts. Add `texts` to the features."
        untested = (Verdict(CLAIM, None, reason),)
        return findings | Findings(omitted={"vectors/words_accuracy": reason}, verdicts=untested)
    gains = {n: estimate("vectors/gain_over_words", hits - one, -1) for n, one in rivals.items()}
    if not spread:
        reason = "some class is tested on one group alone. Set protocol.cross_validate=true."
        omitted, untested = {"vectors/accuracy_low": reason}, (Verdict(CLAIM, None, reason),)
        return findings | Findings(gains["words"][0], omitted=omitted, verdicts=untested)
    p = max(p for _, p in gains.values())
    against = ", ".join(f"{_RIVALS[name]} {value:.1%}" for name, value in accuracies.items())
    evidence = f"{metrics['vectors/accuracy']:.1%} in layer {layer}, against {against}; p = {p:.2g}"
    supported = p < study.settings.analysis.alpha
    verdict = Verdict(CLAIM, supported, evidence + selection_note(study), p=p)
    return findings | Findings(gains["words"][0], verdicts=(verdict,))


def tested_members(study: Study) -> list[np.ndarray]:
    """Each kept class's items in the folds that are tested."""
    selection = study.selection
    return [one[np.isin(selection.folds[one], selection.test_folds)] for one in selection.members]


@cached(data=vectors_key)
def layer_hits(study: Study) -> np.ndarray:
    """Layers x items: 1 where vectors from the other folds name the item's label."""
    members, folds = study.selection.members, study.selection.folds
    layers = zip(study.layers, neutral_components(study), strict=True)
    return np.array([held_out_hits(study.readings.layer(n), members, folds, c) for n, c in layers])


@cached(data=lambda study: (study.readings.key, study.readings.texts, study.selection.key))
def _rival_hits(study: Study) -> dict[str, np.ndarray]:
    """The same, from the texts alone."""
    readings, members, folds = study.readings, study.selection.members, study.selection.folds
    if readings.texts is None or not any(text.strip() for text in readings.texts):
        return {}
    hits = {"words": held_out_hits(tfidf_vectors(readings.texts), members, folds)}
    lengths = readings.text_tokens
    if lengths is None:
        lengths = np.array([len(text.split()) for text in readings.texts])
    return hits | {"length": nearest_hits(np.log1p(lengths), members, folds)}
