"""One experiment's stages. Each is computed when it is first used."""

from dataclasses import dataclass, field, replace
from functools import cached_property

from affexp.cache import Cache, content_key
from affexp.data.corpus import Corpus, FeatureSet
from affexp.data.norms import MatchedNorms
from affexp.errors import AffexpError
from affexp.settings import Settings
from affexp.study.extraction import Extraction, Instrument
from affexp.study.probes import Probes
from affexp.study.readings import Readings
from affexp.study.selection import Selection, select


@dataclass(frozen=True, eq=False)
class Study:
    """`source` may be readings that already exist, such as a control's."""

    settings: Settings
    source: Corpus | FeatureSet | Readings
    norms: tuple[MatchedNorms, ...] = ()
    cache: Cache = field(default_factory=Cache)

    @cached_property
    def instrument(self) -> Instrument | None:
        """The model and its question; None where the vectors come ready-made."""
        if not isinstance(self.source, Corpus):
            return None
        return Instrument(self.settings, self.source.labels, self.cache)

    @cached_property
    def extraction(self) -> Extraction | None:
        if self.instrument is None or not isinstance(self.source, Corpus):
            return None
        return Extraction(self.instrument, self.source, self.cache)

    @cached_property
    def readings(self) -> Readings:
        if self.extraction is not None:
            return self.extraction.readings()
        return Readings.of(self.source) if isinstance(self.source, FeatureSet) else self.source  # type: ignore[return-value]

    @cached_property
    def layers(self) -> tuple[int, ...]:
        """The layers to analyse, in rising order."""
        return resolve_layers("analysis.layers", self.settings.analysis.layers, self.readings.depth)

    @cached_property
    def selection(self) -> Selection:
        """Raises Undefined where fewer than two classes are kept."""
        return select(self.readings, self.settings)

    @cached_property
    def probes(self) -> Probes:
        return Probes(self.readings, self.selection, self.settings, self.cache)

    @cached_property
    def key(self) -> str:
        """Identifies the vectors, answers, layers, selection and probes that an analysis sees."""
        readings = self.readings
        return content_key(
            readings.key,
            readings.labels,
            readings.gold,
            readings.groups,
            readings.answers,
            self.layers,
            self.selection.key,
            self.probes.key,
        )

    def on(self, readings: Readings, settings: Settings | None = None) -> "Study":
        """The same study of other vectors."""
        return replace(self, source=readings, settings=settings or self.settings)

    def with_analysis(self, **changes: object) -> "Study":
        """The same readings under other analysis settings."""
        analysis = self.settings.analysis.model_copy(update=changes)
        study = replace(self, settings=self.settings.model_copy(update={"analysis": analysis}))
        vars(study).update(instrument=self.instrument, readings=self.readings)
        return study


def resolve_layers(key: str, chosen: str | int | tuple[int, ...], depth: int) -> tuple[int, ...]:
    if isinstance(chosen, str):
        return tuple(range(depth))
    layers = (chosen,) if isinstance(chosen, int) else chosen
    if outside := [layer for layer in layers if not -depth <= layer < depth]:
        raise AffexpError(
            f"{key} names layer {outside[0]}, but there are {depth}: use 0 to {depth - 1}, "
            "or a negative number to count from the end."
        )
    return tuple(sorted({layer % depth for layer in layers}))
