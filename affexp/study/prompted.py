"""A model with the question put to it, which together decide the reading of any text."""

from collections.abc import Sequence
from dataclasses import asdict
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from affexp.cache import Cache, content_key
from affexp.errors import AffexpError
from affexp.lm.checkpoint import IN_MEMORY, find_checkpoint
from affexp.lm.folder_digest import former_commit
from affexp.lm.hardware import choose_dtype
from affexp.lm.question import Question
from affexp.settings import Settings
from affexp.study.lookup import Need, all_layers

if TYPE_CHECKING:
    from affexp.lm.loading import LanguageModel
    from affexp.lm.reader import Reader

# The version of what a reading means. How it is stored has its own, in shards.py.
FORMAT = 1


class PromptedModel:
    """A model and the question put to it. Nothing is loaded until `load` or `reader` is used."""

    def __init__(self, settings: Settings, labels: Sequence[str], cache: Cache) -> None:
        self.settings, self._cache = settings, cache
        self.checkpoint = find_checkpoint(settings.model.name, settings.model.revision, cache)
        self.dtype = choose_dtype(settings.model, self.checkpoint.stored_dtype)
        self.question = Question.of(settings, labels, self.checkpoint.kind)
        self.asks = bool(self.question.words)
        self.generates = self.asks and settings.protocol.answer != "score"

    @cached_property
    def key(self) -> str:
        """A hash of all that decides a text's reading. The commit covers the chat template."""
        return self._key_with(self.checkpoint.commit)

    @cached_property
    def former_commit(self) -> str:
        """The commit in what 0.1.0 stored, where more of a folder's files counted."""
        return former_commit(self.checkpoint, self._cache)

    @cached_property
    def former_key(self) -> str:
        """The key that goes with `former_commit`."""
        return self._key_with(self.former_commit)

    @property
    def description(self) -> str:
        """What tells these readings from others in the cache's listing."""
        model, protocol = self.settings.model, self.settings.protocol
        parts = [
            self.checkpoint.name,
            model.quantization or self.dtype,
            "random weights" if model.weights == "random" else "",
            f"{len(self.question.words)} labels" if self.asks else "no answer",
            f"{protocol.site} pooled by {protocol.pooling}",
        ]
        return ", ".join(filter(None, parts))

    def has_commit(self, commit: str | None) -> bool:
        """Whether the model's files are those for which a saved run recorded this commit."""
        return commit == self.checkpoint.commit or commit == self.former_commit

    def require_trust(self, was_trusted: bool) -> None:
        """Raise AffexpError if a saved run used the model's own code, and these settings do not."""
        used_code = was_trusted and "auto_map" in self.checkpoint.config
        if used_code and not self.settings.model.trust_remote_code:
            raise AffexpError(
                f"The run used the Python code that comes with {self.checkpoint.name}. Read that "
                "code, and if you trust it, add trust_remote_code=true."
            )

    def needed_layers(self, depth: int) -> int:
        """How many layers, from the first, the run needs: all of them for an answer.

        A model in memory is read whole too, since it cannot be loaded again for the others.
        """
        analysis, steered = self.settings.analysis, self.settings.steering.layers
        if self.asks or isinstance(analysis.layers, str):
            return depth
        if self.checkpoint.name.startswith(IN_MEMORY):
            return depth
        layers = np.ravel(analysis.layers)
        if "steering" in analysis.steps and not isinstance(steered, str):
            layers = np.append(layers, steered)
        return int((layers % depth).max()) + 1

    def size(self, texts: int, layers: int, width: int) -> int:
        """The bytes of so many texts' readings, with their embeddings."""
        return texts * (layers + 1) * width * (4 if self.dtype == "float32" else 2)

    def _key_with(self, commit: str) -> str:
        model, protocol = self.settings.model, self.settings.protocol
        answer = {
            "none": None,
            "score": None,
            "generate": protocol.max_new_tokens,
            "first_token": ("first_token", protocol.max_new_tokens),
        }
        return content_key(
            FORMAT,
            commit,
            self.dtype,
            model.model_dump(include={"quantization", "blocks", "attention_module", "mlp_module"}),
            protocol.seed if model.weights == "random" else None,
            asdict(self.question),
            protocol.model_dump(include={"pooling", "site", "max_text_tokens"}),
            answer[protocol.answer],
            *(self.checkpoint.chat_key if self.question.chat else ()),
        )

    # transformers takes seconds to import, and a cached run does without it.
    def load(self) -> "LanguageModel":
        from affexp.lm.loading import load_model

        return load_model(self.checkpoint, self.settings.model, self.settings.protocol.seed)

    def reader(self, need: Need = all_layers) -> "Reader":
        """A reader of as many layers as `need` says. One of fewer than all gives no answers."""
        from affexp.lm.reader import Reader
        from affexp.lm.sites import find_sites

        model = self.load()
        depth = len(find_sites(model, self.settings.protocol.site))
        layers = range(need(depth)) if need(depth) < depth else None
        return Reader(model, self.question, self.settings, layers)

    def orders(self, texts: Sequence[str]) -> np.ndarray:
        """The number of the label order in each text's prompt."""
        return np.array([self.question.order_of(text) for text in texts])

    def answers(self, scores: np.ndarray, generated: np.ndarray) -> np.ndarray:
        """Each item's answer as an index into the labels, as `protocol.answer` chooses it."""
        return generated if self.generates else scores.argmax(axis=1)
