"""Get a model's files from the Hugging Face hub, with no request for what is already here."""

import errno
from collections.abc import Iterator
from contextlib import contextmanager
from http import HTTPStatus
from pathlib import Path

from huggingface_hub import hf_hub_download, snapshot_download, try_to_load_from_cache
from huggingface_hub.errors import (
    EntryNotFoundError,
    GatedRepoError,
    HFValidationError,
    LocalEntryNotFoundError,
)

from affexp.errors import AffexpError

CONFIG, ADAPTER_CONFIG = "config.json", "adapter_config.json"
# A model loads without most of these, and then reads or writes otherwise.
_ESSENTIAL = [
    "tokenizer.json",
    "tokenizer_config.json",
    "chat_template.jinja",
    "generation_config.json",
]


def find_snapshot(name: str, revision: str | None) -> Path:
    """The folder, named after its commit, that holds the config of a model or of an adapter."""
    with explaining_access(name):
        for config in (CONFIG, ADAPTER_CONFIG):
            known = try_to_load_from_cache(name, config, revision=revision)
            # A branch or a tag may have moved, and a commit cannot.
            if isinstance(known, str) and revision in (None, Path(known).parent.name):
                return Path(known).parent
        found = fetch(name, CONFIG, revision) or fetch(name, ADAPTER_CONFIG, revision)
    if found is None:
        raise AffexpError(
            f"Cannot get the model {name}: it has no {CONFIG} on the hub. Check its name and "
            "model.revision, and that it is in transformers' format, not only GGUF or ONNX."
        )
    return found.parent


def fetch(name: str, file: str, revision: str | None) -> Path | None:
    """A file of a repository, downloaded if need be, or None if it has no such file."""
    with explaining_access(name):
        try:
            return Path(hf_hub_download(name, file, revision=revision))
        except LocalEntryNotFoundError as error:
            # A mirror may answer with a bare 404, which the library takes for no connection.
            response = getattr(error.__cause__, "response", None)
            if response is not None and response.status_code == HTTPStatus.NOT_FOUND:
                return None
            raise
        except EntryNotFoundError:
            return None


def is_known_absent(name: str, file: str, commit: str) -> bool:
    """Whether the hub has said before that this commit has no such file."""
    return not isinstance(try_to_load_from_cache(name, file, revision=commit), str | None)


def lacks_listed_files(name: str, commit: str) -> bool:
    """Whether a download left out a small file that matters, as far as is known here."""
    try:
        snapshot_download(name, revision=commit, allow_patterns=_ESSENTIAL, local_files_only=True)
    except LocalEntryNotFoundError:
        return True
    return False


@contextmanager
def explaining_access(name: str) -> Iterator[None]:
    """Turn the hub's failures, also where transformers has wrapped them, into advice."""
    try:
        yield
    except HFValidationError:
        raise AffexpError(
            f"The model {name!r} is neither a folder nor a Hugging Face id such as owner/name."
        ) from None
    except OSError as error:
        if isinstance(error, GatedRepoError) or isinstance(error.__cause__, GatedRepoError):
            raise AffexpError(
                f"The model {name} is gated. Accept its licence at https://huggingface.co/{name}, "
                "then run `hf auth login` or set HF_TOKEN."
            ) from None
        if errno.ENOSPC in (error.errno, getattr(error.__cause__, "errno", None)):
            raise AffexpError(
                f"The disk is full, so {name} cannot be downloaded. Free some space, or set "
                "HF_HOME to a folder on another disk."
            ) from None
        raise AffexpError(
            f"Cannot get the model {name}. Check its name and model.revision, and that "
            "huggingface.co can be reached; for a gated or private model, accept its licence and "
            "run `hf auth login`. Without a network, set model.name to a folder that holds it. "
            f"The cause: {first_line(error)}"
        ) from None


def first_line(error: BaseException) -> str:
    """The start of a library's message, whose other lines give advice that is not for our users."""
    return str(error).strip().partition("\n")[0]
