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
OWN_TOPIC = "Your own analyses"
PAPER_MARK = "Paper: "

_ANSWERS = "Answers and probes"
_RATING = re.compile(r"(?:transfer/)?ratings/(.+)/r|(?:transfer|ratings)_(.+)_r")


@dataclass(frozen=True)
class Headline:
    """A leading metric or series, under its group's heading.

    An `own` one is from a user's analysis.
    """

    name: str
    group: str
    definition: Definition
    own: bool = False

    @property
    def title(self) -> str:
        return self.definition.label

    @property
    def of_paper(self) -> bool:
        """Whether its group holds the paper's measures."""
        return not self.own and (self.group == _ANSWERS or self.group.startswith(PAPER_MARK))

    @property
    def counts_layers(self) -> bool:
        return self.definition.counts_layers

    def show(self, value: float) -> str:
        return self.definition.show(value)


def _under(family: str, *names: str) -> tuple[str, ...]:
    return tuple(f"{family}/{name}" for name in names)


# Headings and keys. `<norms>` stands for each set of norms, and `<rating>` for each rating.
METRICS = {
    _ANSWERS: (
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
        "alignment/<norms>", "significant_layers", "best_r2", "best_p_corrected", "equal_sizes_p"
    ),
    "Class means against <norms>": (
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
        "uncertainty", "accuracy", "baseline", "auc", "auc_within_pairs", "ece", "items"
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
    _ANSWERS: ("probe_accuracy",),
    "Rating <rating>": ("ratings_<rating>_r",),
    "Transfer": ("transfer_auc",),
    "Transfer of <rating>": ("transfer_<rating>_r",),
    "Paper: alignment with <norms>": ("<norms>_r2",),
    "Paper: spectrum and Isomap": (
        *("participation_ratio", "eigengap_1", "trust_mds_1", "trust_isomap_1"),
    ),
    "Emotion vectors": ("vectors_accuracy",),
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
    rows: dict[str, list[tuple[Headline, str, str]]] = {}
    for headline in metric_headlines([run]):
        row = (headline, *_written(headline.definition, run.findings))
        rows.setdefault(headline.group, []).append(row)
    return rows


def metric_rows(findings: Findings) -> dict[str, list[tuple[Definition, str, str]]]:
    """For each topic, all its metrics with their values and intervals as text."""
    own = {name for names in findings.own_metrics.values() for name in names}
    rows: dict[str, list[tuple[Definition, str, str]]] = {}
    for name in _without_ends(findings.metrics):
        definition = undefined(name) if name in own else describe(name)
        row = (definition, *_written(definition, findings))
        rows.setdefault(definition.topic or OWN_TOPIC, []).append(row)
    return rows


def _written(definition: Definition, findings: Findings) -> tuple[str, str]:
    """A metric's value, and its interval if it has one."""
    metrics = findings.metrics
    value = definition.show(metrics[definition.key])
    if definition.counts_layers and (layers := layer_count(findings)):
        value += f" of {layers}"
    ends = _interval_ends(definition.key, metrics)
    return value, " to ".join(definition.show(metrics[end]) for end in ends)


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
                    heading = group.replace(mark, title)
                    headlines[name] = Headline(name, heading, describe(prefix + name))
    return list(headlines.values())


def _own(step: str, names: Collection[str]) -> list[Headline]:
    """The headlines of a user's analysis."""
    shown = _without_ends(names)
    group = step if len(shown) <= MOST_OWN else f"{step} (first {MOST_OWN} of {len(shown)})"
    return [Headline(name, group, undefined(name), own=True) for name in shown[:MOST_OWN]]


def _without_ends(names: Collection[str]) -> list[str]:
    """The names but for the ends of intervals, which go with their metric."""
    ends = {end for name in names for end in _interval_ends(name, names)}
    return [name for name in names if name not in ends]


def _interval_ends(name: str, names: Collection[str]) -> list[str]:
    """The names of a metric's lower and upper end, if both exist."""
    ends = [f"{name}_low", f"{name}_high"]
    return ends if all(end in names for end in ends) else []
