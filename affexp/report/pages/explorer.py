"""What the layer control of a run's page shows."""

from dataclasses import dataclass
from typing import Any

import pandas as pd

from affexp.report.definitions import Definition, describe, undefined
from affexp.report.figures.colours import VALENCE_STEPS, with_valence
from affexp.report.headlines import OWN_TOPIC, series_headlines
from affexp.results import Outcome


@dataclass(frozen=True)
class Curve:
    """A per-layer metric, with its values by layer."""

    definition: Definition
    values: dict[int, float]


@dataclass(frozen=True)
class Explorer:
    """The layers, their maps of the classes, and their metrics by topic.

    `start` is the place in `layers` of the one that is best in `chosen_by`. `maps` has the points
    in the order of `labels`, and `valence` the ratings of those labels that the `norms` have.
    """

    layers: list[int]
    start: int
    chosen_by: Definition | None
    curves: dict[str, list[Curve]]
    labels: list[str]
    maps: dict[int, list[list[float]]]
    norms: str
    valence: dict[str, float]

    def for_script(self) -> dict[str, Any]:
        """The data of explorer.js, in which labels are values and never keys."""
        return {
            "layers": self.layers,
            "labels": self.labels,
            "valence": [self.valence.get(label) for label in self.labels],
            "colours": VALENCE_STEPS,
            "maps": [self.maps.get(layer) for layer in self.layers],
            "curves": [self._listed(curve) for curves in self.curves.values() for curve in curves],
        }

    def _listed(self, curve: Curve) -> dict[str, list[Any]]:
        values = [curve.values.get(layer) for layer in self.layers]
        texts = ["–" if value is None else curve.definition.show(value) for value in values]
        return {"values": values, "texts": texts}


def explorer_of(outcome: Outcome) -> Explorer | None:
    """The run's explorer, or None if it has nothing by layer."""
    series = outcome.findings.series
    labels, maps = _maps(outcome.findings.tables.get("coordinates"))
    if not (layers := sorted(set(maps).union(*series.values()))):
        return None
    leading = [headline.name for headline in series_headlines([outcome])]
    curves: dict[str, list[Curve]] = {}
    for name in dict.fromkeys((*leading, *series)):
        if not (definition := describe(f"layer/{name}")).text:
            definition = undefined(name)
        topic = "Leading metrics" if name in leading else definition.topic or OWN_TOPIC
        curves.setdefault(topic, []).append(Curve(definition, series[name]))
    start, chosen_by = layers[-1], None
    if leading:
        # As for the map's figure: the first of the best layers, among those that have a map.
        scores = series[leading[0]]
        candidates = sorted(scores.keys() & maps or scores)
        start = max(candidates, key=lambda layer: round(scores[layer], 9))
        chosen_by = describe(f"layer/{leading[0]}")
    norms, valence = _rated(outcome.findings.tables)
    return Explorer(layers, layers.index(start), chosen_by, curves, labels, maps, norms, valence)


def _maps(coordinates: pd.DataFrame | None) -> tuple[list[str], dict[int, list[list[float]]]]:
    if coordinates is None:
        return [], {}
    labels = list(coordinates["label"].unique())
    return labels, {
        int(layer): points.set_index("label")[["x", "y"]].reindex(labels).to_numpy().tolist()
        for layer, points in coordinates.groupby("layer")
    }


def _rated(tables: dict[str, pd.DataFrame]) -> tuple[str, dict[str, float]]:
    """The set of norms that colours the map's figure, and the valence of each label in it."""
    table = with_valence(tables["map"], tables.get("norms")) if "map" in tables else pd.DataFrame()
    if "valence" not in table:
        return "", {}
    rated = table.dropna(subset="valence")
    return table["norms"].iloc[0], dict(zip(rated["label"], rated["valence"].tolist(), strict=True))
