"""What a run saves about its model and prompt, so that new texts can be read as its own were."""

import os
from collections.abc import Sequence
from typing import Any, Self

from pydantic import BaseModel, JsonValue

from affexp.cache import Cache
from affexp.errors import AffexpError
from affexp.files import user_path
from affexp.lm.hardware import choose_device
from affexp.settings import make_settings
from affexp.study.prompted import PromptedModel


class SavedModel(BaseModel, frozen=True):
    """How new texts must be read. `settings` pins the model's revision and number type.

    `instrument_key` is the name under which saved files hold `PromptedModel.key`.
    """

    labels: tuple[str, ...]
    settings: dict[str, dict[str, JsonValue]]
    model_commit: str
    model_is_folder: bool
    instrument_key: str

    @classmethod
    def of(cls, prompted: PromptedModel, labels: Sequence[str], **more: Any) -> Self:
        """The record of this model and question. `more` holds a subclass's own fields."""
        checkpoint, sections = prompted.checkpoint, {"model", "prompt", "protocol"}
        settings = prompted.settings.model_dump(mode="json", include=sections)
        settings["model"] |= {
            "name": checkpoint.name,
            "revision": checkpoint.revision,
            "dtype": prompted.dtype,
        }
        return cls(
            labels=tuple(labels),
            settings=settings,
            model_commit=checkpoint.commit,
            model_is_folder=checkpoint.is_folder,
            instrument_key=prompted.key,
            **more,
        )

    def reopen(
        self, file: str, model: str | os.PathLike[str] | None, device: str, trust_remote_code: bool
    ) -> PromptedModel:
        """The run's own way of reading, with nothing loaded yet.

        Where, and with how much trust, is the caller's choice alone. `file` names what was saved.
        """
        saved = self.settings.get("model", {})
        name = os.fspath(model or str(saved.get("name")))
        if self.model_is_folder and not user_path(name).is_dir():
            raise AffexpError(
                f"The model's folder {name} does not exist. Give its place with model=FOLDER."
            )
        chosen = {
            "name": name,
            "device": device,
            "batch_tokens": "auto",
            "trust_remote_code": trust_remote_code,
        }
        settings = make_settings(
            model=saved | chosen,
            prompt=self.settings.get("prompt", {}),
            protocol=self.settings.get("protocol", {}),
        )
        choose_device(device)
        prompted = PromptedModel(settings, self.labels, Cache())
        if not prompted.has_commit(self.model_commit):
            original = "the unchanged folder" if self.model_is_folder else "its id on the hub"
            raise AffexpError(
                f"{name} does not hold the files of {saved.get('name')} that the run read, so its "
                f"{file} does not apply. Give {original} with model=…, or repeat the run."
            )
        is_former = prompted.checkpoint.commit != self.model_commit
        if (prompted.former_key if is_former else prompted.key) != self.instrument_key:
            raise AffexpError(
                f"Texts would not be read as the run read them: its {file} was edited, or comes "
                "from another version of affexp. Repeat the run."
            )
        prompted.require_trust(bool(saved.get("trust_remote_code")))
        return prompted
