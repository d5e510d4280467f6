"""Which metrics lead the console, the pages and the comparison, and how they are written."""

import re
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, replace

from affexp.analyses.ratings.names import rating_title
from affexp.report.naming import NORMS_SETS
from affexp.results import Findings, Outcome

# Of each analysis of the user's own. The rest are under "All metrics" and in summary.csv.
MOST_OWN = 24

_NORMS_TITLES = {"glasgow": "Glasgow", "anew": "ANEW", "warriner": "Warriner", "nrc_vad": "NRC-VAD"}
_RATING = re.compile(r"(?:transfer/)?ratings/(.+)/r|(?:transfer|ratings)_(.+)_r")


@dataclass(frozen=True)
class Headline:
    """A leading metric, with its group, title and number format.

    `<norms>` stands for each set of norms, and `<rating>` for each rating of single texts.
    Those with a `short` title appear in a sweep's console
    table. One that `counts_layers` is shown as "3 of 12". An `own` one is from a user's analysis.
    """

    name: str
    group: str
    title: str
    style: str = ".3f"
    short: str = ""
    counts_layers: bool = False
    own: bool = False

    def show(self, value: float) -> str:
        return format(value, self.style)

    def filled(self, field: str, name: str, shown: str) -> "Headline":
        """This headline for one set of norms or one rating."""
        return replace(
            self,
            name=self.name.replace(field, name),
            group=self.group.replace(field, shown),
            title=self.title.replace(field, shown),
            short=self.short.replace(field, shown if field == "<norms>" else name),
        )


_COUNT, _P = ".4g", ".3g"
_MODEL, _ALIGNMENT, _SHAPE = (
    "Answers and probes",
    "Paper: alignment with <norms>",
    "Shape in <norms>",
)
_GEOMETRY, _ERRORS = "Paper: spectrum and Isomap", "Paper: uncertainty, with gold labels"
_MEANS = "Layout of the class means"
_CONFIDENCE, _STEERING = "Confidence, without gold labels", "Steering"
_RATED, _TRANSFER, _RATED_TRANSFER = "Rating <rating>", "Transfer", "Transfer of <rating>"
_VECTORS = "Emotion vectors"

METRICS = (
    Headline("zero_shot/accuracy", _MODEL, "Zero-shot accuracy", ".1%", "Accuracy"),
    Headline("zero_shot/accuracy_raw", _MODEL, "Without debiasing", ".1%"),
    Headline("zero_shot/majority_accuracy", _MODEL, "Always the commonest label", ".1%"),
    Headline("zero_shot/balanced_accuracy", _MODEL, "Balanced accuracy", ".1%"),
    Headline("probe/classes", _MODEL, "Classes kept", _COUNT, "Classes"),
    Headline("probe/peak_accuracy", _MODEL, "Peak pair accuracy", ".1%"),
    Headline("ratings/<rating>/r", _RATED, "Held-out r", short="r <rating>"),
    Headline("ratings/<rating>/single_layer_r", _RATED, "From one layer"),
    Headline("ratings/<rating>/words_r", _RATED, "From words", short="Words <rating>"),
    Headline("ratings/<rating>/gain_over_words", _RATED, "Gain over words", "+.3f"),
    Headline("ratings/<rating>/partial_r", _RATED, "Partial r beyond words"),
    Headline("ratings/<rating>/beyond_valence_r", _RATED, "Partial r beyond valence"),
    Headline("ratings/<rating>/within_labels_r", _RATED, "r within labels"),
    Headline("transfer/labels", _TRANSFER, "Shared labels", _COUNT),
    Headline("transfer/auc", _TRANSFER, "AUC", short="Transfer AUC"),
    Headline("transfer/words_auc", _TRANSFER, "AUC from words"),
    Headline("transfer/gain_over_words", _TRANSFER, "Gain over words", "+.3f", "Transfer gain"),
    Headline("transfer/cosine", _TRANSFER, "Cosine, same emotion", ".2f"),
    Headline("transfer/cosine_mismatched", _TRANSFER, "Cosine, other emotions", ".2f"),
    Headline("transfer/ratings/<rating>/r", _RATED_TRANSFER, "r", short="Transfer <rating>"),
    Headline("transfer/ratings/<rating>/words_r", _RATED_TRANSFER, "From words"),
    Headline(
        "transfer/ratings/<rating>/gain_over_words", _RATED_TRANSFER, "Gain over words", "+.3f"
    ),
    Headline(
        "alignment/<norms>/significant_layers",
        _ALIGNMENT,
        "Layers aligned",
        _COUNT,
        counts_layers=True,
    ),
    Headline("alignment/<norms>/best_r2", _ALIGNMENT, "Best R²", short="R² <norms>"),
    Headline("alignment/<norms>/equal_sizes_p", _ALIGNMENT, "Corrected p, equal classes", _P),
    Headline("shape/<norms>/valence_p", _SHAPE, "Valence p", _P, "Valence p <norms>"),
    Headline(
        "beyond_words/<norms>/valence_p",
        _SHAPE,
        "Valence beyond words p",
        _P,
        "Beyond words <norms>",
    ),
    Headline("shape/<norms>/valence_r_median", _SHAPE, "Held-out valence r", ".2f"),
    Headline("shape/<norms>/arousal_partial_r", _SHAPE, "Held-out arousal r, partial", ".2f"),
    Headline("spectrum/dimensions", _MEANS, "Dimensions", ".1f", "Dimen- sions"),
    Headline("spectrum/held_out_gap_p", _MEANS, "Leading axis p", _P),
    Headline("isomap/detour", _MEANS, "Detour", ".2f"),
    Headline("spectrum/participation_ratio", _GEOMETRY, "Participation ratio", ".1f"),
    Headline(
        "spectrum/eigengap_layers", _GEOMETRY, "Layers with an eigengap", _COUNT, counts_layers=True
    ),
    Headline("isomap/trust_gain_1", _GEOMETRY, "Rank-1 trust gain", short="Trust gain"),
    Headline("isomap/geodesic_ratio_p10", _GEOMETRY, "Geodesic ratio p10", ".2f"),
    Headline("isomap/geodesic_ratio_p90", _GEOMETRY, "Geodesic ratio p90", ".2f"),
    Headline("uncertainty/accuracy", _ERRORS, "Accuracy", ".1%"),
    Headline("uncertainty/baseline", _ERRORS, "Baseline", ".1%"),
    Headline("uncertainty/auc", _ERRORS, "AUC", short="Uncert. AUC"),
    Headline("uncertainty/auc_within_pairs", _ERRORS, "AUC within pairs"),
    Headline("uncertainty/ece", _ERRORS, "ECE"),
    Headline("confidence/gain_over_words", _CONFIDENCE, "Gain over words", "+.3f", "Confid. gain"),
    Headline("confidence/auc", _CONFIDENCE, "AUC"),
    Headline("confidence/words_auc", _CONFIDENCE, "AUC from words"),
    Headline("confidence/auc_within_labels", _CONFIDENCE, "AUC within labels"),
    Headline("confidence/ece", _CONFIDENCE, "ECE"),
    Headline("steering/valence_shift", _STEERING, "Valence shift", ".2f", "Valence shift"),
    Headline("steering/p", _STEERING, "p against random directions", _P),
    Headline("vectors/accuracy", _VECTORS, "Held-out accuracy", ".1%", "Vector accuracy"),
    Headline("vectors/words_accuracy", _VECTORS, "The same from words", ".1%"),
    Headline("vectors/steering_top3", _VECTORS, "Own word in the top 3", ".1%", "Own word top 3"),
    Headline("vectors/steering_top3_random", _VECTORS, "With random directions", ".1%"),
    Headline("vectors/perplexity_ratio", _VECTORS, "Factor on perplexity", ".2f"),
    Headline("vectors/<norms>/valence_r", _VECTORS, "Valence |r|, <norms>", ".2f"),
    Headline("vectors/<norms>/arousal_r", _VECTORS, "Arousal |r|, <norms>", ".2f"),
)
SERIES = (
    Headline("probe_accuracy", _MODEL, "Mean pair accuracy"),
    Headline("ratings_<rating>_r", _RATED, "Held-out r, <rating>"),
    Headline("transfer_auc", _TRANSFER, "Transfer AUC"),
    Headline("transfer_<rating>_r", _RATED_TRANSFER, "Transfer r, <rating>"),
    Headline("<norms>_r2", _ALIGNMENT, "Alignment R², <norms>"),
    Headline("participation_ratio", _GEOMETRY, "Participation ratio"),
    Headline("eigengap_1", _GEOMETRY, "First eigengap"),
    Headline("trust_mds_1", _GEOMETRY, "Rank-1 trustworthiness, MDS"),
    Headline("trust_isomap_1", _GEOMETRY, "Rank-1 trustworthiness, Isomap"),
    Headline("vectors_accuracy", _VECTORS, "Held-out accuracy of the vectors"),
)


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
    return _among(SERIES, {name for run in runs for name in run.findings.series}, runs)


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
    templates: Sequence[Headline], names: Collection[str], runs: Sequence[Outcome]
) -> list[Headline]:
    """The templates that give one of these names, by group, with the primary norms first."""
    primary = [run.provenance.get("primary_norms") for run in runs]
    sets = sorted(NORMS_SETS, key=lambda norms: norms not in primary)
    ratings = dict.fromkeys(
        found[1] or found[2]
        for run in runs
        for name in (*run.findings.metrics, *run.findings.series)
        if (found := _RATING.fullmatch(name))
    )
    fillings = [("<norms>", norms, _NORMS_TITLES.get(norms, norms)) for norms in sets]
    fillings += [("<rating>", rating, rating_title(rating)) for rating in ratings]
    filled = dict.fromkeys(
        template.filled(*filling)
        for group in dict.fromkeys(template.group for template in templates)
        for filling in fillings
        for template in templates
        if template.group == group
    )
    return [headline for headline in filled if headline.name in names]


def _own(step: str, names: Collection[str]) -> list[Headline]:
    """The headlines of a user's analysis. The ends of an interval go with their metric."""
    ends = {end for name in names for end in _interval_ends(name, names)}
    shown = [name for name in names if name not in ends]
    group = step if len(shown) <= MOST_OWN else f"{step} (first {MOST_OWN} of {len(shown)})"
    return [Headline(name, group, name, ".5g", own=True) for name in shown[:MOST_OWN]]


def _interval_ends(name: str, names: Collection[str]) -> list[str]:
    """The names of a metric's lower and upper end, if both exist."""
    ends = [f"{name}_low", f"{name}_high"]
    return ends if all(end in names for end in ends) else []
