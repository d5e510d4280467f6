"""Identify a model's exact files without loading it."""

from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, Literal

from affexp.cache import Cache, content_key
from affexp.errors import AffexpError
from affexp.files import user_path
from affexp.lm import hub
from affexp.lm.chat import chat_frame, default_template
from affexp.lm.folder_digest import folder_digest
from affexp.lm.model_files import ADAPTER_WEIGHTS, read_json, vocabulary_file, weight_files

Kind = Literal["causal", "encoder-decoder", "encoder"]

# No id on the hub has a colon, so a name that starts like this is never downloaded.
IN_MEMORY = "in-memory:"

_LANGUAGE_HEADS = ("ForCausalLM", "LMHeadModel", "ForConditionalGeneration")
_DEPTH_KEYS = ("num_hidden_layers", "n_layer", "n_layers", "num_layers")


@dataclass(frozen=True)
class Checkpoint:
    """One exact version of a model.

    `commit` is a hub commit, or a digest of a folder's files or of a model in memory. `config` is
    the content of config.json. `folder` holds the files, as far as they are downloaded. A LoRA
    adapter has a `base`, whose config it shares and which its `commit` covers too.
    """

    name: str
    commit: str
    is_folder: bool
    config: dict[str, Any] = field(compare=False)
    folder: Path | None = field(default=None, compare=False)
    base: "Checkpoint | None" = None

    @property
    def revision(self) -> str | None:
        """The commit to ask the hub for, or None for a model that is not from the hub."""
        return None if self.is_folder or self.folder is None else self.folder.name

    @property
    def kind(self) -> Kind:
        """How the model is read. One with no head that generates text counts as an encoder."""
        classes = self.config.get("architectures")
        if classes and not any(name.endswith(_LANGUAGE_HEADS) for name in classes):
            return "encoder"
        return "encoder-decoder" if self.config.get("is_encoder_decoder") else "causal"

    @property
    def text_config(self) -> dict[str, Any]:
        """The part of the config that describes the blocks which read the prompt."""
        config = self.config
        for part in ("encoder", "text_config"):
            config = config[part] if isinstance(config.get(part), dict) else config
        return config

    @property
    def stored_dtype(self) -> str:
        """The number type that the config states, or else float32."""
        parts, keys = (self.config, self.text_config), ("dtype", "torch_dtype")
        return next((part[key] for part in parts for key in keys if part.get(key)), "float32")

    @property
    def depth(self) -> int | None:
        """The number of blocks, where the config states it under a usual name."""
        config = self.text_config
        return next((config[key] for key in _DEPTH_KEYS if config.get(key)), None)

    @property
    def weights(self) -> list[Path]:
        """The files of the weights, or of an adapter's own, once any of them is here."""
        if self.folder is None:
            return []
        return (
            weight_files(self.folder, ADAPTER_WEIGHTS) if self.base else weight_files(self.folder)
        )

    @property
    def is_here(self) -> bool:
        """Whether the model loads without a request to the hub."""
        if self.folder is None or self.revision is None:
            return True
        return (
            bool(weights := self.weights)
            and all(path.is_file() for path in weights)
            and bool(self.base or vocabulary_file(self.folder))
            and not hub.lacks_listed_files(self.name, self.revision)
        )

    @property
    def source(self) -> tuple[str, str | None]:
        """The name and revision to load by. A download goes by its folder, to send no request."""
        return (str(self.folder), None) if self.is_here else (self.name, self.revision)

    def file(self, name: str) -> Path | None:
        """One of the model's files, downloaded if need be, or None if it has no such file."""
        if self.folder is None:
            return None
        if (self.folder / name).is_file():
            return self.folder / name
        if not self.revision or hub.is_known_absent(self.name, name, self.revision) or self.is_here:
            return None
        return hub.fetch(self.name, name, self.revision)

    @cached_property
    def tokenizer_source(self) -> "Checkpoint":
        """The checkpoint with the tokenizer: an adapter's base, unless it brings its own."""
        if self.base is None or self.folder is None:
            return self
        own = self.file("tokenizer.json") or vocabulary_file(self.folder)
        return self if own else self.base

    @cached_property
    def chat_template(self) -> str | None:
        """The tokenizer's chat template, or else the one that a vision model's processor has."""
        if self.name in adopted:
            return default_template(adopted[self.name][2].chat_template)
        if self._tokenizer_template is None and "text_config" in self.config:
            return self.tokenizer_source._template_in("chat_template.json")
        return self._tokenizer_template

    @cached_property
    def chat_key(self) -> tuple[str, ...]:
        """What a key must cover beside `commit` when the chat template is used.

        That is nothing where the prompt is the tokenizer's own generation prompt.
        """
        if self.chat_template is None:
            return ()
        lead = chat_frame(self.chat_template, {"bos_token": "", "eos_token": ""}).lead
        own = self.name in adopted or self._tokenizer_template is not None
        return () if own and not lead else (self.chat_template, lead)

    @cached_property
    def _tokenizer_template(self) -> str | None:
        source = self.tokenizer_source
        if path := source.file("chat_template.jinja"):
            return path.read_text(encoding="utf-8", errors="replace")
        return source._template_in("tokenizer_config.json")

    def _template_in(self, name: str) -> str | None:
        path = self.file(name)
        return default_template(read_json(path).get("chat_template")) if path else None


# By name, the checkpoint, network and tokenizer of each open `in_memory.adopt` block.
adopted: dict[str, tuple[Checkpoint, Any, Any]] = {}


def find_checkpoint(name: str | None, revision: str | None, cache: Cache) -> Checkpoint:
    """The checkpoint that a hub id, a folder or the name of an adopted model stands for.

    Without a revision, a copy that is already downloaded is used and no request is made.
    """
    if not name:
        raise AffexpError("model=hf needs model.name: a Hugging Face id or a folder.")
    if name in adopted:
        return adopted[name][0]
    if name.startswith(IN_MEMORY):
        raise AffexpError(
            f"{name} was a model in memory, which may have been edited and was not saved with the "
            "run. Write it and its tokenizer to a folder with `save_pretrained`, and repeat the "
            "run with that folder as the model."
        )
    found, folder = _locate(name, revision, cache)
    if not (folder / hub.ADAPTER_CONFIG).is_file():
        return found
    base = found if found.config and found.weights else _base_of(found.name, folder, cache)
    commit = content_key(found.commit, base.commit)
    return Checkpoint(found.name, commit, found.is_folder, base.config, folder, base)


def _locate(name: str, revision: str | None, cache: Cache) -> tuple[Checkpoint, Path]:
    """The files that a name stands for, taken as a whole model, and their folder."""
    folder = user_path(name)
    is_folder = folder.is_dir()
    folder = folder.resolve() if is_folder else hub.find_snapshot(name, revision)
    has_config = (folder / hub.CONFIG).is_file()
    if not has_config and not (folder / hub.ADAPTER_CONFIG).is_file():
        raise AffexpError(
            f"{folder / hub.CONFIG} is missing. A model's folder is what `save_pretrained` writes "
            "for the model and its tokenizer, or for a LoRA adapter."
        )
    config = read_json(folder / hub.CONFIG) if has_config else {}
    if is_folder:
        return Checkpoint(str(folder), folder_digest(folder, cache), True, config, folder), folder
    return Checkpoint(name, folder.name, False, config, folder), folder


def _base_of(name: str, folder: Path, cache: Cache) -> Checkpoint:
    """The model that an adapter was trained on. A relative path may start at the adapter."""
    path = folder / hub.ADAPTER_CONFIG
    adapter = read_json(path)
    named = adapter.get("base_model_name_or_path")
    advice = f"Set base_model_name_or_path in {path} to the id or folder of its base model."
    if not named or not isinstance(named, str):
        raise AffexpError(f"The adapter {name} names no base model. {advice}")
    if not Path(named).is_dir() and (folder / named).is_dir():
        named = str(folder / named)
    try:
        base = _locate(named, adapter.get("revision"), cache)[0]
    except AffexpError as error:
        raise AffexpError(f"The adapter {name} needs {named}. {error} {advice}") from None
    if not base.config:
        raise AffexpError(f"The base of the adapter {name} is itself an adapter. {advice}")
    return base
