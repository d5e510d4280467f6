"""One experiment's stages. Each is computed when it is first used."""

from dataclasses import dataclass, field, replace
from functools import cached_property

from affexp.cache import Cache, content_key
from affexp.data.corpus import Corpus, FeatureSet
from affexp.data.norms import MatchedNorms
from affexp.errors import AffexpError
from affexp.settings import Settings
from affexp.study.activations import Activations
from affexp.study.extraction import Extraction, PromptedModel
from affexp.study.probes import Probes
from affexp.study.selection import Selection, select


@dataclass(frozen=True, eq=False)
class Study:
    """One experiment: its settings and input, and the stages that follow from them.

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

    @cached_property
    def prompted(self) -> PromptedModel | None:
        """The model and its question; None where the vectors come ready-made."""
        if not isinstance(self.source, Corpus):
            return None
        return PromptedModel(self.settings, self.source.labels, Cache())

    @cached_property
    def extraction(self) -> Extraction | None:
        if self.prompted is None or not isinstance(self.source, Corpus):
            return None
        return Extraction(self.prompted, self.source, Cache())

    @cached_property
    def readings(self) -> Activations:
        if self.extraction is not None:
            return self.extraction.readings()
        return Activations.of(self.source) if isinstance(self.source, FeatureSet) else self.source  # type: ignore[return-value]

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

    def on(self, readings: Activations, settings: Settings | None = None) -> "Study":
        """The same study of other vectors."""
        return replace(self, source=readings, settings=settings or self.settings)

    def with_analysis(self, **changes: object) -> "Study":
        """The same readings under other analysis settings."""
        analysis = self.settings.analysis.model_copy(update=changes)
        study = replace(self, settings=self.settings.model_copy(update={"analysis": analysis}))
        vars(study).update(prompted=self.prompted, readings=self.readings)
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
