"""Which figures lead the console, the pages and the comparison, and how they are written."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

from affexp.results import Findings

_NORMS_TITLES = {"glasgow": "Glasgow", "anew": "ANEW", "warriner": "Warriner", "nrc_vad": "NRC-VAD"}


@dataclass(frozen=True)
class Headline:
    """`<norms>` in a name stands for each norms set. Those with a `short` title fit a terminal."""

    name: str
    group: str
    title: str
    style: str = ".3f"
    short: str = ""

    @property
    def counts_layers(self) -> bool:
        return "_layers" in self.name

    def show(self, value: float) -> str:
        return format(value, self.style)


_COUNT, _P = ".4g", ".3g"
_MODEL, _ALIGNMENT, _SHAPE = "Answers and probes", "Alignment with <norms>", "Shape in <norms>"
_GEOMETRY, _ERRORS = "Spectrum and Isomap", "Uncertainty, with gold labels"
_CONFIDENCE, _STEERING = "Confidence, without gold labels", "Steering"

METRICS = (
    Headline("zero_shot/accuracy", _MODEL, "Zero-shot accuracy", ".1%", "Accuracy"),
    Headline("probe/classes", _MODEL, "Classes kept", _COUNT, "Classes"),
    Headline("probe/peak_accuracy", _MODEL, "Peak pair accuracy", ".1%"),
    Headline("alignment/<norms>/significant_layers", _ALIGNMENT, "Layers aligned", _COUNT),
    Headline(
        "alignment/<norms>/significant_layers_corrected",
        _ALIGNMENT,
        "Layers aligned, corrected",
        _COUNT,
    ),
    Headline("alignment/<norms>/best_r2", _ALIGNMENT, "Best R²", short="R² <norms>"),
    Headline(
        "alignment/<norms>/best_p_corrected", _ALIGNMENT, "Best p, corrected", _P, "Corr. p <norms>"
    ),
    Headline("shape/<norms>/curvature_p", _SHAPE, "Curvature p", _P),
    Headline("shape/<norms>/arousal_p", _SHAPE, "Arousal p", _P),
    Headline("shape/<norms>/valence_r", _SHAPE, "Held-out valence r", ".2f"),
    Headline("shape/<norms>/arousal_r", _SHAPE, "Held-out arousal r", ".2f"),
    Headline("spectrum/participation_ratio", _GEOMETRY, "Participation ratio", ".1f"),
    Headline("spectrum/eigengap_layers", _GEOMETRY, "Layers with an eigengap", _COUNT),
    Headline("isomap/trust_gain_1", _GEOMETRY, "Rank-1 trust gain", short="Trust gain"),
    Headline("isomap/geodesic_ratio_p10", _GEOMETRY, "Geodesic ratio p10", ".2f"),
    Headline("isomap/geodesic_ratio_p90", _GEOMETRY, "Geodesic ratio p90", ".2f"),
    Headline("uncertainty/accuracy", _ERRORS, "Accuracy", ".1%"),
    Headline("uncertainty/baseline", _ERRORS, "Baseline", ".1%"),
    Headline("uncertainty/auc", _ERRORS, "AUC", short="Uncert. AUC"),
    Headline("uncertainty/ece", _ERRORS, "ECE"),
    Headline("confidence/auc", _CONFIDENCE, "AUC", short="Confid. AUC"),
    Headline("confidence/softmax_auc", _CONFIDENCE, "Top probability's AUC"),
    Headline("confidence/ece", _CONFIDENCE, "ECE"),
    Headline("steering/valence_shift", _STEERING, "Valence shift", ".2f", "Valence shift"),
    Headline("steering/random_shift", _STEERING, "Random shift", ".2f"),
)
SERIES = (
    Headline("probe_accuracy", _MODEL, "Mean pair accuracy"),
    Headline("<norms>_r2", _ALIGNMENT, "Alignment R², <norms>"),
    Headline("participation_ratio", _GEOMETRY, "Participation ratio"),
    Headline("eigengap_1", _GEOMETRY, "First eigengap"),
    Headline("trust_mds_1", _GEOMETRY, "Rank-1 trustworthiness, MDS"),
    Headline("trust_isomap_1", _GEOMETRY, "Rank-1 trustworthiness, Isomap"),
)


def headlines(names: Iterable[str], kinds: Sequence[Headline] = METRICS) -> list[Headline]:
    """The headlines among these names, each group's together."""
    found, names = [], list(dict.fromkeys(names))
    for kind in kinds:
        pattern = re.compile(kind.name.replace("<norms>", "(nrc_vad|[^/_]+)"))
        for match in filter(None, map(pattern.fullmatch, names)):
            norms = "".join(_NORMS_TITLES.get(name, name) for name in match.groups())
            group, title, short = (
                text.replace("<norms>", norms) for text in (kind.group, kind.title, kind.short)
            )
            found.append(replace(kind, name=match[0], group=group, title=title, short=short))
    groups = [headline.group for headline in found]
    return sorted(found, key=lambda headline: groups.index(headline.group))


def layer_count(findings: Findings) -> int:
    return len(set().union(*findings.series.values()))


def headline_rows(findings: Findings) -> dict[str, list[tuple[Headline, str, str]]]:
    """For each group, its headlines with their values and intervals as text."""
    metrics, layers = findings.metrics, layer_count(findings)
    rows: dict[str, list[tuple[Headline, str, str]]] = {}
    for headline in headlines(metrics):
        value = headline.show(metrics[headline.name])
        if headline.counts_layers and layers:
            value += f" of {layers}"
        ends = [f"{headline.name}_{end}" for end in ("low", "high")]
        interval = " to ".join(headline.show(metrics[end]) for end in ends if end in metrics)
        rows.setdefault(headline.group, []).append((headline, value, interval))
    return rows
