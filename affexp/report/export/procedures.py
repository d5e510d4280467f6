"""The sentences on a run's analyses. Each needs a result that shows the analysis to have run."""

import re

from safetensors.numpy import load

from affexp.analyses.ratings.names import rating_title
from affexp.report.export.latex import one_line
from affexp.report.export.materials import layer_list, prepared
from affexp.report.export.prose import cite, code, number, own_citation
from affexp.report.export.references import corpus_cited, model_cited, norms_cited
from affexp.report.sweep.conditions import listed
from affexp.results import Outcome

_ITEMS = {
    "all": "all items, whatever the answer",
    "correct": "only the correctly answered items",
    "incorrect": "only the wrongly answered items",
}
_DISTANCES = {
    "probe": "their probe's test accuracy",
    "probe_rescaled": "their probe's test accuracy, rescaled so that chance is 0",
    "d_prime": "the absolute d′ of their probe's test accuracy",
    "cosine": "the cosine distance between their means",
    "crossnobis": "the cross-validated, noise-normalised distance between their means",
}
_CONTROLS = {
    "tfidf": "TF-IDF vectors",
    "embeddings": "the input embeddings",
    "length": "text length",
    "shuffled": "shuffled labels",
}
_BOOTSTRAPPED = {
    "zero_shot/accuracy_low": "zero-shot accuracy",
    "probe/peak_accuracy_low": "peak probe accuracy",
    r"alignment/\w+/best_r2_low": "the best R²",
}
# A metric of any analysis of the kept classes.
_OF_CLASSES = "(?:probe|shape|spectrum|vectors|reliability)/.+|transfer/auc"
_KEPT = re.compile(r"Kept (\d+) of (\d+) classes, with ([\d,]+)(?: to ([\d,]+))? items")


def items(run: Outcome) -> str | None:
    by_probe = steering(run) and run.settings["steering"]["direction"] == "probe"
    if not ((by_probe or _found(run, _OF_CLASSES)) and _found(run, "zero_shot/accuracy")):
        return None
    return f"The classes were drawn from {_ITEMS[run.settings['analysis']['items']]}."


def classes(run: Outcome) -> str | None:
    kept = next(filter(None, map(_KEPT.match, run.notices)), None)
    if not (kept and _found(run, _OF_CLASSES)):
        return None
    count, total, least, most = (
        number(int((group or kept[3]).replace(",", ""))) for group in kept.groups()
    )
    kept_count = f"We kept {count} of the {total} classes"
    if kept[4] is None:
        return f"{kept_count}, with {least} items each."
    return f"{kept_count}; the smallest had {least} items and the largest {most}."


def class_rule(run: Outcome) -> str | None:
    if not classes(run):
        return None
    analysis, rules = run.settings["analysis"], []
    if analysis["classes"]:
        rules.append(f"be one of {listed([code(name) for name in analysis['classes']])}")
    if analysis["match_models"]:
        models = listed([code(name) for name in analysis["match_models"]])
        rules.append(f"be kept under each of {models}, and was cut to a size that they share")
    elif needed := re.search(r"A class needs ([\d,]+)", " ".join(run.notices)):
        rules.append(f"have at least {number(int(needed[1].replace(',', '')))} items")
    return f"A class had to {listed(rules)}." if rules else None


def class_cap(run: Outcome) -> str | None:
    cap = run.settings["analysis"]["items_per_class"]
    return f"Classes were capped at a random {number(cap)} items." if cap and classes(run) else None


def groups(run: Outcome) -> str | None:
    data = run.settings["dataset"]
    shared = {"emobank": "document", "stories": "topic", "eeg": "subject"}.get(data["name"])
    if column := data.get("group_column"):
        shared = code(column)
    if not (run.findings.series and (shared or "folds" in run.provenance)):
        return None
    return f"Items of the same {shared or 'group'} stayed in one fold."


def probes(run: Outcome) -> str | None:
    if not _found(run, "probe/peak_accuracy"):
        return None
    protocol, folds = run.settings["protocol"], number(run.settings["protocol"]["folds"])
    vectors = "standardised" if protocol["standardize"] else "unstandardised"
    tested = "by cross-validation in" if protocol["cross_validate"] else "on one of"
    return (
        "For each layer and pair of classes, we fitted an L2 logistic probe "
        f"(C = {number(run.settings['analysis']['probe_c'])}) to equally many {vectors} vectors "
        f"of both, and tested it {tested} {folds} folds."
    )


def distance(run: Outcome) -> str | None:
    if "dissimilarity" not in run.findings.tables:
        return None
    analysis = run.settings["analysis"]
    sentence = f"The dissimilarity of two classes was {_distance(analysis['distance'])}"
    filtered = analysis["pair_filter"]
    if run.settings["dataset"]["name"] == "eeg" if filtered == "auto" else filtered:
        sentence += "; a pair whose probe did not beat chance counted as indistinguishable"
    return f"{sentence}."


def norms(run: Outcome) -> str | None:
    sets = _found(run, r"(?:alignment|shape|vectors)/(\w+)/(?:best_r2|valence_p)")
    if not sets:
        return None
    sources = listed([norms_cited(name, run.settings["norms"]) for name in sets])
    words = run.settings["norms"]["words"].items()
    chosen = [f"{code(word)} stood for {code(label)}" for label, word in words]
    return (
        "A class took the ratings of its label's word or of a related form, where there were any, "
        f"from {sources}" + (f"; {listed(chosen)}." if chosen else ".")
    )


def alignment(run: Outcome) -> str | None:
    if not _found(run, r"alignment/\w+/best_r2"):
        return None
    repeated = bool(_found(run, r"alignment/\w+/equal_sizes_p"))
    return (
        "We fitted each layer's two-dimensional classical MDS map to valence and arousal by a "
        f"Procrustes transformation, and tested its R² with {_draws(run)} label permutations"
        f"{', also with all classes cut to the same size' * repeated}."
    )


def spectrum(run: Outcome) -> str | None:
    if not _found(run, "spectrum/participation_ratio"):
        return None
    gaps = bool(_found(run, "spectrum/eigengap_layers"))
    return (
        "We summarised the MDS spectrum by its participation ratio"
        f"{', and tested its first eigengap against shuffled dissimilarities' * gaps}."
    )


def isomap(run: Outcome) -> str | None:
    if not _found(run, r"isomap/trust_gain_\d+"):
        return None
    analysis = run.settings["analysis"]
    graph = "the most trustworthy number of" if (k := analysis["isomap_k"]) == "auto" else number(k)
    own = analysis.get("isomap_distance")
    return (
        f"We compared Isomap {cite('tenenbaum2000global')}, with {graph} neighbours, and MDS by "
        f"their trustworthiness {cite('venna2001neighborhood')}"
        + (f"; here the dissimilarity of two classes was {_distance(own)}." if own else ".")
    )


def umap(run: Outcome) -> str | None:
    if not _found(run, "umap/trust"):
        return None
    tested = ", and tested that map's alignment too" * bool(_found(run, r"umap/\w+/best_r2"))
    return f"We also embedded the classes with UMAP {cite('mcinnes2018umap')}{tested}."


def shape(run: Outcome) -> str | None:
    if not (effects := _found(run, r"shape/\w+/(.+)_layers")):
        return None
    words = bool(_found(run, "beyond_words/.+"))
    return (
        f"We tested the class means for {one_line(listed(effects))} by affexp's randomisation "
        f"tests ({_draws(run)} draws), corrected across layers by the maximum statistic"
        f"{', and again after regressing word counts and length out of every vector' * words}."
    )


def dimensions(run: Outcome) -> str | None:
    if not _found(run, "spectrum/dimensions"):
        return None
    return "We counted the class means' dimensions by a participation ratio from disjoint folds."


def uncertainty(run: Outcome) -> str | None:
    if not _found(run, "uncertainty/auc"):
        return None
    least = number(run.settings["analysis"]["min_pair_count"])
    return (
        f"For each pair of classes with at least {least} right and as many wrong answers, a "
        "calibrated logistic model predicted whether an answer was right from the item's distances "
        "to the pair's hyperplanes (split 60:20:20); this needs the gold label."
    )


def confidence(run: Outcome) -> str | None:
    if not _found(run, "confidence/auc"):
        return None
    rival = bool(_found(run, "confidence/words_auc"))
    return (
        "affexp's confidence model predicted whether each held-out answer was right without its "
        f"gold label{', and was compared with a rival that saw no activations' * rival}."
    )


def ratings(run: Outcome) -> str | None:
    if not (names := _found(run, "ratings/(.+)/r")):
        return None
    rival = ", beside the same fit on TF-IDF vectors" * bool(_found(run, "ratings/.+/words_r"))
    return (
        f"We predicted the rating{'s' * (len(names) > 1)} {_ratings(names)} "
        "by ridge regression in each layer, blended the layers, and scored the held-out "
        f"predictions of {number(run.settings['protocol']['folds'])} folds by Pearson's r{rival}."
    )


def transfer(run: Outcome) -> str | None:
    names = _found(run, "transfer/ratings/(.+)/r")
    scores = [f"Pearson's r for {_ratings(names)}"] if names else []
    if _found(run, "transfer/auc"):
        labels = number(run.findings.metrics["transfer/labels"])
        scores.insert(0, f"the macro AUC over {labels} shared labels")
    if not scores:
        return None
    steps = prepared(run.settings["transfer"])
    return (
        "We fitted ridge readouts and chose their layer on these data alone, and scored them by "
        f"{listed(scores)} on {corpus_cited(run.settings['transfer'])}"
        + (f"; there, {steps}." if steps else ".")
    )


def controls(run: Outcome) -> str | None:
    names = [_CONTROLS[name] for name in _found(run, r"control/(\w+)/probe/peak_accuracy")]
    return f"As controls, we repeated the probes with {listed(names)}." if names else None


def steering(run: Outcome) -> str | None:
    if not _found(run, "steering/valence_shift"):
        return None
    settings = run.settings["steering"]
    direction = f"the direction of {code(settings['direction'])}"
    neutral = f"through {code(settings['neutral'])}"
    if settings["direction"] == "probe":
        ends = f"from {code(settings['source'])} to {code(settings['target'])}"
        direction = f"the probe direction {ends}"
        if settings["route"] == "neutral":
            direction += f" {neutral}"
        elif _found(run, "steering/through_neutral/valence_shift"):
            direction += f", direct and {neutral},"
    saved = load(run.findings.files["direction.safetensors"])
    places = sorted(int(name.removeprefix("layer-")) for name in saved)
    return (
        f"To steer, we added {direction} to {layer_list(places)}, at "
        f"±{number(settings['strength'])} times the typical activation norm, beside "
        f"{number(settings['random_directions'])} random directions."
    )


def steered_texts(run: Outcome) -> str | None:
    if not steering(run):
        return None
    settings = run.settings["steering"]
    keys = ("temperature", "top_p", "top_k", "repetition_penalty")
    sampling = ", ".join(f"{key.replace('_', ' ')} {number(settings[key])}" for key in keys)
    texts = number(settings["samples"] * len(settings["prompts"]))
    return (
        f"In each condition we sampled {texts} texts ({sampling}), and scored each by its "
        f"probability of {code(settings['scorer_label'])} under {model_cited(settings['scorer'])}."
    )


def vectors(run: Outcome) -> str | None:
    metrics = run.findings.metrics
    if "vectors/layer" not in metrics:
        return None
    denoised = ""
    if metrics.get("vectors/neutral_components"):
        settings = run.settings["vectors"]
        texts = "our own" if settings["neutral"] else "model-written"
        share = number(100 * settings["neutral_variance"])
        denoised = (
            f", with the principal components that hold {share}% of the variance of {texts} "
            "neutral texts projected out"
        )
    return (
        f"An emotion's vector {cite('sofroniew2026emotion')} was its class mean less the mean over "
        f"emotions{denoised}; we report layer {number(metrics['vectors/layer'])}."
    )


def vector_steering(run: Outcome) -> str | None:
    if not _found(run, "vectors/steering_top3"):
        return None
    settings = run.settings["vectors"]
    return (
        f"We added each vector at {number(settings['strength'])} times the median activation norm, "
        "and measured the change in every emotion word's log-probability after "
        f"{listed([code(one) for one in settings['prompts']])}, beside "
        f"{number(settings['random_directions'])} random directions."
    )


def own_steps(run: Outcome) -> str | None:
    steps = [step for step, names in run.findings.own_metrics.items() if names]
    named = [f"{code(step)} {own_citation(f'your analysis {step}')}" for step in steps]
    return f"We also ran {listed(named)}." if steps else None


def level(run: Outcome) -> str | None:
    if not _found(run, ".+(?:[/_]p|_low)"):
        return None
    alpha = run.settings["analysis"]["alpha"]
    return (
        f"Tests were at level {number(alpha)} and intervals at {number(100 * (1 - alpha))}%, with "
        "no correction across claims."
    )


def bootstrap(run: Outcome) -> str | None:
    if not (names := [name for key, name in _BOOTSTRAPPED.items() if _found(run, key)]):
        return None
    draws = number(run.settings["analysis"]["bootstrap"])
    return f"Intervals on {listed(names)} rest on {draws} bootstrap draws."


def _found(run: Outcome, pattern: str) -> list[str]:
    """For the built-in metrics that match: the pattern's group, or else the name; each once."""
    own = {name for names in run.findings.own_metrics.values() for name in names}
    matches = (re.fullmatch(pattern, name) for name in run.findings.metrics if name not in own)
    return list(dict.fromkeys(match[match.re.groups] for match in matches if match))


def _ratings(names: list[str]) -> str:
    """As in "`v` (valence) and `novelty`"."""
    return listed([code(name) + rating_title(name).removeprefix(name) for name in names])


def _distance(name: str) -> str:
    return _DISTANCES.get(name) or code(name)


def _draws(run: Outcome) -> str:
    return number(run.settings["analysis"]["permutations"])
