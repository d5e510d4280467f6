"""The type and the allowed values of every config key."""

from typing import Annotated, Literal, Self

from pydantic import (
    BaseModel,
    ConfigDict,
    Field,
    PrivateAttr,
    StrictInt,
    field_validator,
    model_validator,
)

from affexp.settings.presets import Presets

Count = Annotated[StrictInt, Field(ge=1)]
Several = Annotated[StrictInt, Field(ge=2)]
Seed = Annotated[StrictInt, Field(ge=0, lt=2**32)]
Positive = Annotated[float, Field(gt=0, strict=True, allow_inf_nan=False)]
Share = Annotated[float, Field(gt=0, lt=1, strict=True)]
Draws = Annotated[StrictInt, Field(ge=19, le=100_000)]
Layers = StrictInt | Annotated[tuple[StrictInt, ...], Field(min_length=1)]
# In the order in which `norms.primary=auto` prefers them.
NormsName = Literal["anew", "custom", "warriner", "nrc_vad", "glasgow"]


class Section(BaseModel):
    # A label or a column may be named by a number, which YAML does not keep as a string.
    model_config = ConfigDict(frozen=True, extra="forbid", coerce_numbers_to_str=True)


class ModelSettings(Section):
    name: str | None
    revision: str | None
    base: bool
    dtype: Literal["auto", "float32", "bfloat16", "float16"]
    device: str
    weights: Literal["pretrained", "random"]
    quantization: Literal["8bit", "4bit"] | None
    batch_tokens: Literal["auto"] | Count
    trust_remote_code: bool
    blocks: str | None
    attention_module: str | None
    mlp_module: str | None

    @field_validator("device")
    @classmethod
    def known_device(cls, device: str) -> str:
        if device not in ("auto", "cpu", "mps", "cuda") and not (
            device.startswith("cuda:") and device[5:].isdecimal()
        ):
            raise ValueError("should be auto, cpu, mps, cuda or cuda:N")
        return device

    @model_validator(mode="after")
    def quantizes_real_weights(self) -> Self:
        if self.quantization and self.weights == "random":
            raise ValueError("model.weights=random cannot be quantised: drop model.quantization")
        return self


class DatasetSettings(Section):
    name: Literal["goemotions", "demo", "emobank", "stories", "file", "hub", "features", "eeg"]
    path: str | tuple[str, ...] | None
    subset: str | None
    split: str | None
    text_column: str | None
    label_column: str | None
    label_columns: tuple[str, ...] | None
    rating_columns: str | tuple[str, ...] | None
    group_column: str | None
    bad_rows: Literal["refuse", "skip"]
    mask_emotion_words: bool
    label_names: str | tuple[str, ...] | None
    label_map: dict[str, str | None]
    max_per_class: Count | None
    seed: Seed


class PromptSettings(Section):
    template: str
    cue: str
    label_words: dict[str, str]
    chat: Literal["auto"] | bool

    @field_validator("template")
    @classmethod
    def holds_one_text(cls, template: str) -> str:
        if template.count("{text}") != 1:
            raise ValueError("should hold {text} exactly once")
        return template


class ProtocolSettings(Section):
    label_orders: Literal["per_item"] | Count
    answer: Literal["score", "generate", "first_token", "none"]
    cue_in_reply: bool
    debias: bool
    pooling: Literal["text", "prompt", "last", "late"]
    site: Literal["block", "attention", "mlp"]
    standardize: bool
    folds: Annotated[StrictInt, Field(ge=2, le=20)]
    cross_validate: bool
    max_text_tokens: Count
    max_new_tokens: Count
    seed: Seed


class AnalysisSettings(Section):
    steps: tuple[str, ...]
    layers: Literal["all"] | Layers
    items: Literal["correct", "all", "incorrect"]
    classes: Annotated[tuple[str, ...], Field(min_length=2)] | None
    items_per_class: Several | None
    match_models: tuple[str, ...]
    min_class_count: Literal["auto"] | Several
    probe_c: Positive
    distance: str
    pair_filter: Literal["auto"] | bool
    permutations: Draws
    alpha: Share
    isomap_distance: str | None
    isomap_k: Literal["auto"] | Count
    trust_neighbors: Count
    max_rank: Annotated[StrictInt, Field(ge=1, le=64)]
    residual_drop: Share
    umap: Literal["auto"] | bool
    bootstrap: Draws
    min_pair_count: Annotated[StrictInt, Field(ge=3)]
    ece_bins: Annotated[StrictInt, Field(ge=1, le=1000)]

    def wants(self, label: str) -> bool:
        """Whether `analysis.classes` allows this label."""
        return self.classes is None or label.casefold() in map(str.casefold, self.classes)


class SteeringSettings(Section):
    direction: str
    source: str
    target: str
    route: Literal["direct", "neutral", "both"]
    neutral: str
    layers: Literal["auto", "paper"] | Layers
    chat: Literal["auto"] | bool
    strengths: tuple[Positive, ...]
    strength: Positive
    prompts: Annotated[tuple[str, ...], Field(min_length=1)]
    samples: Several
    random_directions: Several
    max_new_tokens: Count
    temperature: Positive
    top_p: Annotated[float, Field(gt=0, le=1)]
    top_k: Count
    repetition_penalty: Positive
    scorer: str
    scorer_label: str


class VectorsSettings(Section):
    layer: Literal["auto"] | StrictInt
    neutral: str | None
    neutral_variance: Annotated[float, Field(ge=0, lt=1)]
    top_tokens: Count
    steer: Literal["auto"] | bool
    strength: Annotated[float, Field(ge=0, allow_inf_nan=False)]
    prompts: Annotated[tuple[str, ...], Field(min_length=1)]
    random_directions: Several
    gguf: Literal["auto"] | bool


class NormsSettings(Section):
    primary: Literal["auto"] | NormsName
    axes: tuple[str, ...]
    anew: str | None
    warriner: str | None
    nrc_vad: str | None
    custom: str | None
    words: dict[str, str]
    min_classes: Annotated[StrictInt, Field(ge=4)]


class Settings(Section):
    """Every key of one run."""

    seed: Seed
    cache: bool
    model: ModelSettings
    dataset: DatasetSettings
    prompt: PromptSettings
    protocol: ProtocolSettings
    analysis: AnalysisSettings
    steering: SteeringSettings
    transfer: DatasetSettings
    vectors: VectorsSettings
    norms: NormsSettings
    _presets: Presets = PrivateAttr(Presets())

    @property
    def presets(self) -> Presets:
        """The presets that these settings were made from, which `analysis.match_models` names."""
        return self._presets

    @property
    def chat(self) -> bool:
        """Whether prompts go into the model's chat template, if it has one."""
        return not self.model.base if self.prompt.chat == "auto" else self.prompt.chat

    @model_validator(mode="after")
    def every_fold_has_each_class(self) -> Self:
        for key in ("min_class_count", "items_per_class"):
            count = getattr(self.analysis, key)
            if isinstance(count, int) and count < self.protocol.folds:
                raise ValueError(
                    f"analysis.{key}={count} leaves folds empty: make it at least "
                    f"protocol.folds={self.protocol.folds}"
                )
        return self

    @model_validator(mode="after")
    def lists_labels_only_to_ask(self) -> Self:
        if self.protocol.answer == "none" and "{labels}" in self.prompt.template:
            raise ValueError(
                "protocol.answer=none asks no question, so prompt.template cannot hold {labels}: "
                "use protocol=bare, or a template without it"
            )
        return self
