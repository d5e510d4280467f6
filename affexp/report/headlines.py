"""Which metrics lead the console, the pages and the comparison, and under which headings."""

import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass

from affexp.report.definitions import Definition, describe, undefined
from affexp.report.definitions.fields import FIELDS
from affexp.report.naming import NORMS_SETS
from affexp.results import Findings, Outcome

# Of each analysis of the user's own. The rest are under "All metrics" and in summary.csv.
MOST_OWN = 24

_RATING = re.compile(r"(?:transfer/)?ratings/(.+)/r|(?:transfer|ratings)_(.+)_r")


@dataclass(frozen=True)
class Headline:
    """A leading metric or series, under its group's heading.

    Those with a `short` title appear in a sweep's console table. An `own` one is from a user's
    analysis.
    """

    name: str
    group: str
    definition: Definition
    short: str = ""
    own: bool = False

    @property
    def title(self) -> str:
        return self.definition.label

    @property
    def counts_layers(self) -> bool:
        return self.definition.counts_layers

    def show(self, value: float) -> str:
        return self.definition.show(value)


def _under(family: str, *names: str) -> tuple[str, ...]:
    return tuple(f"{family}/{name}" for name in names)


# Headings and keys. `<norms>` stands for each set of norms, and `<rating>` for each rating.
METRICS = {
    "Answers and probes": (
        *_under("zero_shot", "accuracy", "accuracy_raw", "majority_accuracy", "balanced_accuracy"),
        *_under("probe", "classes", "peak_accuracy"),
    ),
    "Rating <rating>": (
        *_under("ratings/<rating>", "r", "single_layer_r", "words_r", "gain_over_words"),
        *_under("ratings/<rating>", "partial_r", "beyond_valence_r", "within_labels_r"),
    ),
    "Transfer": _under(
        "transfer", "labels", "auc", "words_auc", "gain_over_words", "cosine", "cosine_mismatched"
    ),
    "Transfer of <rating>": _under("transfer/ratings/<rating>", "r", "words_r", "gain_over_words"),
    "Paper: alignment with <norms>": _under(
        "alignment/<norms>", "significant_layers", "best_r2", "equal_sizes_p"
    ),
    "Shape in <norms>": (
        "shape/<norms>/valence_p",
        "beyond_words/<norms>/valence_p",
        *_under("shape/<norms>", "valence_r_median", "arousal_partial_r"),
    ),
    "Layout of the class means": (
        *_under("spectrum", "dimensions", "held_out_gap_p"),
        "isomap/detour",
    ),
    "Paper: spectrum and Isomap": (
        *_under("spectrum", "participation_ratio", "eigengap_layers"),
        *_under("isomap", "trust_gain_1", "geodesic_ratio_p10", "geodesic_ratio_p90"),
    ),
    "Paper: uncertainty, with gold labels": _under(
        "uncertainty", "accuracy", "baseline", "auc", "auc_within_pairs", "ece"
    ),
    "Confidence, without gold labels": _under(
        "confidence", "gain_over_words", "auc", "words_auc", "auc_within_labels", "ece"
    ),
    "Steering": _under("steering", "valence_shift", "p"),
    "Emotion vectors": (
        *_under("vectors", "accuracy", "words_accuracy", "steering_top3", "steering_top3_random"),
        *_under("vectors", "perplexity_ratio", "<norms>/valence_r", "<norms>/arousal_r"),
    ),
}
SERIES = {
    "Answers and probes": ("probe_accuracy",),
    "Rating <rating>": ("ratings_<rating>_r",),
    "Transfer": ("transfer_auc",),
    "Transfer of <rating>": ("transfer_<rating>_r",),
    "Paper: alignment with <norms>": ("<norms>_r2",),
    "Paper: spectrum and Isomap": (
        *("participation_ratio", "eigengap_1", "trust_mds_1", "trust_isomap_1"),
    ),
    "Emotion vectors": ("vectors_accuracy",),
}
_SHORT = {
    "zero_shot/accuracy": "Accuracy",
    "probe/classes": "Classes",
    "ratings/<rating>/r": "r <rating>",
    "ratings/<rating>/words_r": "Words <rating>",
    "transfer/auc": "Transfer AUC",
    "transfer/gain_over_words": "Transfer gain",
    "transfer/ratings/<rating>/r": "Transfer <rating>",
    "alignment/<norms>/best_r2": "R² <norms>",
    "shape/<norms>/valence_p": "Valence p <norms>",
    "beyond_words/<norms>/valence_p": "Beyond words <norms>",
    "spectrum/dimensions": "Dimen- sions",
    "isomap/trust_gain_1": "Trust gain",
    "uncertainty/auc": "Uncert. AUC",
    "confidence/gain_over_words": "Confid. gain",
    "steering/valence_shift": "Valence shift",
    "vectors/accuracy": "Vector accuracy",
    "vectors/steering_top3": "Own word top 3",
}


def metric_headlines(runs: Sequence[Outcome], also: Iterable[str] = ()) -> list[Headline]:
    """The headlines that some run has, or that `also` names: built-in ones, then users' own."""
    steps: dict[str, dict[str, None]] = {}
    for run in runs:
        for step, names in run.findings.own_metrics.items():
            steps.setdefault(step, {}).update(dict.fromkeys(names))
    metrics = {name for run in runs for name in run.findings.metrics}
    built_in = _among(METRICS, metrics.union(also).difference(*steps.values()), runs)
    return built_in + [one for step, names in steps.items() for one in _own(step, names)]


def series_headlines(runs: Sequence[Outcome]) -> list[Headline]:
    """The leading per-layer metrics that some run has."""
    return _among(SERIES, {name for run in runs for name in run.findings.series}, runs, "layer/")


def layer_count(findings: Findings) -> int:
    """How many layers were analysed."""
    return len(set().union(*findings.series.values()))


def headline_rows(run: Outcome) -> dict[str, list[tuple[Headline, str, str]]]:
    """For each group, its headlines with their values and intervals as text."""
    metrics, layers = run.findings.metrics, layer_count(run.findings)
    rows: dict[str, list[tuple[Headline, str, str]]] = {}
    for headline in metric_headlines([run]):
        value = headline.show(metrics[headline.name])
        if headline.counts_layers and layers:
            value += f" of {layers}"
        ends = _interval_ends(headline.name, metrics)
        interval = " to ".join(headline.show(metrics[end]) for end in ends)
        rows.setdefault(headline.group, []).append((headline, value, interval))
    return rows


def _among(
    groups: Mapping[str, Sequence[str]],
    names: Collection[str],
    runs: Sequence[Outcome],
    prefix: str = "",
) -> list[Headline]:
    """The headlines that these names give, with the primary norms first.

    `prefix` makes a name the key of its definition.
    """
    primary = [run.provenance.get("primary_norms") for run in runs]
    sets = sorted(NORMS_SETS, key=lambda norms: norms not in primary)
    ratings = dict.fromkeys(
        found[1] or found[2]
        for run in runs
        for name in (*run.findings.metrics, *run.findings.series)
        if (found := _RATING.fullmatch(name))
    )
    fillings = [("norms", norms) for norms in sets] + [("rating", rating) for rating in ratings]
    headlines: dict[str, Headline] = {}
    for group, keys in groups.items():
        for field, value in fillings:
            mark, title = f"<{field}>", FIELDS[field].title(value)
            for key in keys:
                if (name := key.replace(mark, value)) in names and name not in headlines:
                    short = _SHORT.get(key, "").replace(mark, title if field == "norms" else value)
                    heading = group.replace(mark, title)
                    headlines[name] = Headline(name, heading, describe(prefix + name), short)
    return list(headlines.values())


def _own(step: str, names: Collection[str]) -> list[Headline]:
    """The headlines of a user's analysis. The ends of an interval go with their metric."""
    ends = {end for name in names for end in _interval_ends(name, names)}
    shown = [name for name in names if name not in ends]
    group = step if len(shown) <= MOST_OWN else f"{step} (first {MOST_OWN} of {len(shown)})"
    return [Headline(name, group, undefined(name), own=True) for name in shown[:MOST_OWN]]


def _interval_ends(name: str, names: Collection[str]) -> list[str]:
    """The names of a metric's lower and upper end, if both exist."""
    ends = [f"{name}_low", f"{name}_high"]
    return ends if all(end in names for end in ends) else []
