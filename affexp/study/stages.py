"""One experiment's stages. Each is computed when it is first used."""

import json
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
import pandas as pd

from affexp.cache import Cache, content_key
from affexp.data.corpus import Corpus, FeatureSet
from affexp.data.norms import MatchedNorms
from affexp.errors import AffexpError, Undefined
from affexp.settings import Settings
from affexp.study.activations import Activations
from affexp.study.columns import store_columns
from affexp.study.extraction import Extraction
from affexp.study.folds import BALANCED, folds_and_order
from affexp.study.material import RawMaterial
from affexp.study.probes import Probes
from affexp.study.prompted import PromptedModel
from affexp.study.selection import Selection, select


@dataclass(frozen=True, eq=False)
class Study(RawMaterial):
    """One experiment: its settings and input, and the stages that follow from them.

    An analysis is a function of a study. Most need only `layers`, `items`, `activations`,
    `class_means` and `probe`:

        def norm(study):
            means = study.class_means(study.layers[-1])
            return Findings(metrics={"norm/mean": np.linalg.norm(means, axis=1).mean()})

    `source` may be activations that already exist, such as a control's. `cache` holds the derived
    results; readings always go to the user's cache.
    """

    settings: Settings
    source: Corpus | FeatureSet | Activations
    norms: tuple[MatchedNorms, ...] = ()
    cache: Cache = field(default_factory=Cache)

    @property
    def primary_norms(self) -> MatchedNorms:
        """The set of `norms.primary`, which `load_norms` puts first."""
        return self.norms[0]

    @property
    def rated(self) -> tuple[str, ...]:
        """The names of the corpus's ratings of single texts."""
        return () if isinstance(self.source, FeatureSet) else tuple(self.source.ratings)

    @cached_property
    def prompted(self) -> PromptedModel | None:
        """The model and its question; None where the vectors come ready-made."""
        if not isinstance(self.source, Corpus):
            return None
        return PromptedModel(self.settings, self.source.labels, Cache())

    @cached_property
    def extraction(self) -> Extraction | None:
        """The stage that reads the corpus; None where the vectors come ready-made."""
        if self.prompted is None or not isinstance(self.source, Corpus):
            return None
        return Extraction(self.prompted, self.source, Cache())

    @cached_property
    def readings(self) -> Activations:
        """Every item's vectors and answer. The model runs here, unless they are cached."""
        if self.extraction is not None and isinstance(self.source, Corpus):
            read = self.extraction.readings()
            return replace(read, grouped=self.source.grouped, ratings=self.source.ratings)
        return Activations.of(self.source) if isinstance(self.source, FeatureSet) else self.source  # type: ignore[return-value]

    @cached_property
    def layers(self) -> tuple[int, ...]:
        """The layers to analyse, in rising order."""
        return resolve_layers("analysis.layers", self.settings.analysis.layers, self.readings.depth)

    @cached_property
    def selection(self) -> Selection:
        """The kept classes and their items. Raises Undefined where there are fewer than two."""
        return select(self.readings, self.settings)

    @cached_property
    def probes(self) -> Probes:
        """The probes of every pair of kept classes, fitted as they are asked for."""
        return Probes(self.readings, self.selection, self.settings, self.cache)

    @cached_property
    def key(self) -> str:
        """A hash of the vectors, texts, answers, layers, selection and probes of an analysis."""
        readings = self.readings
        return content_key(
            readings.key,
            readings.labels,
            readings.gold,
            readings.groups,
            readings.grouped,
            readings.texts,
            readings.answers,
            self.layers,
            self.selection.key,
            self.probes.key,
        )

    @cached_property
    def folds(self) -> np.ndarray:
        """Every item's fold. Unlike `selection`, this is defined even where no class is kept."""
        return folds_and_order(self.readings, self.settings)[0]

    @property
    def places(self) -> pd.DataFrame:
        """Each `item` with its source `row` and `file`, where known, its `fold` and its `group`."""
        readings, origins = self.readings, self.readings.origins
        columns = {
            "item": np.arange(len(readings.gold)),
            "row": origins and origins.rows,
            "file": origins and origins.files,
            "fold": self.folds,
            "group": readings.groups,
        }
        return pd.DataFrame({name: cells for name, cells in columns.items() if cells is not None})

    @cached_property
    def other_columns(self) -> pd.DataFrame:
        """The source's columns besides the text and the label. They may be private."""
        origins = self.readings.origins
        return origins.other_columns() if origins and origins.other_columns else pd.DataFrame()

    @cached_property
    def provenance(self) -> dict[str, str]:
        """What a saved run must record to give up its raw material again.

        The source's other columns are put into the user's cache here, and only their key is given.
        """
        # Matching builds on this class.
        from affexp.study.matching import matched

        found = {}
        if not self.other_columns.empty:
            found["columns_key"] = store_columns(self.other_columns, Cache())
        if self.readings.grouped:
            found["folds"] = BALANCED
        if isinstance(self.source, FeatureSet) and self.source.path:
            found["data_path"] = self.source.path
        if self.settings.analysis.match_models:
            with suppress(Undefined):
                narrowed = matched(self).settings.analysis
                found["matched_classes"] = json.dumps(narrowed.classes)
                found["matched_items_per_class"] = str(narrowed.items_per_class)
        return found

    def with_rows(self, table: pd.DataFrame) -> pd.DataFrame:
        """The table with each item's source `row` (and `file`), `fold` and `group` at its end.

        Columns that the table already has stay as they are. The source's other columns are not
        added, so the result is fit for a run's folder.

        Args:
            table: Any table with an `item` column.

        Example:
            Findings(tables={"outliers": study.with_rows(pd.DataFrame({"item": [4, 17]}))})
        """
        places = self.places
        if "item" not in table or not table["item"].isin(places["item"]).all():
            raise AffexpError(
                "with_rows needs a table whose `item` column holds numbers of study.items, from 0 "
                f"to {len(places) - 1}."
            )
        found = places.iloc[table["item"].to_numpy(int)]
        return table.assign(**{name: found[name].array for name in found if name not in table})

    def on(self, readings: Activations, settings: Settings | None = None) -> "Study":
        """The same study of other vectors."""
        return replace(self, source=readings, settings=settings or self.settings)

    def with_analysis(self, **changes: object) -> "Study":
        """The same readings under other analysis settings.

        A count that suits all items is seldom reached by a part of them. So under
        `analysis.min_class_count=auto`, narrowing `items` also lifts `items_per_class`.
        """
        own = self.settings.analysis
        if own.min_class_count == "auto" and own.items == "all" != changes.get("items", "all"):
            changes = {"items_per_class": None} | changes
        analysis = own.model_copy(update=changes)
        study = replace(self, settings=self.settings.model_copy(update={"analysis": analysis}))
        vars(study).update(prompted=self.prompted, readings=self.readings)
        return study

    def _all_items(self) -> "Study":
        return self

    def _kept_classes(self) -> "Study":
        return self


def resolve_layers(key: str, chosen: str | int | tuple[int, ...], depth: int) -> tuple[int, ...]:
    """The layers that the setting `key` chooses, counted from 0 and in rising order."""
    if isinstance(chosen, str):
        return tuple(range(depth))
    layers = (chosen,) if isinstance(chosen, int) else chosen
    if outside := [layer for layer in layers if not -depth <= layer < depth]:
        raise AffexpError(
            f"{key} names layer {outside[0]}, but there are {depth}: use 0 to {depth - 1}, "
            "or a negative number to count from the end."
        )
    return tuple(sorted({layer % depth for layer in layers}))
