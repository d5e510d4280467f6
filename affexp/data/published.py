"""The files of published corpora: found in AFFEXP_DATA or downloaded, and always checked."""

import hashlib
import os
from dataclasses import dataclass
from pathlib import Path

from affexp.cache import Cache
from affexp.console import say
from affexp.data.files import File
from affexp.data.section import choice
from affexp.errors import AffexpError
from affexp.files import user_path


@dataclass(eq=False)
class Published:
    """A corpus whose files lie under `url`. `sha256` holds each one's checksum by its name."""

    title: str
    url: str
    sha256: dict[str, str]

    def files(self) -> tuple[File, ...]:
        """The corpus's files, in the order of `sha256`."""
        return tuple(File.at(self._locate(name)) for name in self.sha256)

    def text(self, file: File) -> str:
        """The content of one of the files, which must be as published."""
        data = file.path.read_bytes()
        if hashlib.sha256(data).hexdigest() != self.sha256[file.path.name]:
            raise AffexpError(
                f"{file.path} is not the published file: its checksum differs. Replace it with "
                f"{self.url}{file.path.name}. To use a changed copy, give it as {choice('file')}."
            )
        return data.decode()

    def _locate(self, name: str) -> Path:
        data, folder = os.environ.get("AFFEXP_DATA"), self.title.lower()
        if data and (own := user_path(Path(data, folder, name))).is_file():
            return own
        import pooch

        downloads = Cache().root / "downloads" / folder
        if not (downloads / name).exists():
            say(f"Downloading {name} of {self.title} to {downloads}")
        pooch.get_logger().setLevel("WARNING")
        try:
            return Path(pooch.retrieve(self.url + name, self.sha256[name], name, downloads))
        except (OSError, ValueError) as error:
            where = Path(data, folder) if data else f"DATA/{folder} and set AFFEXP_DATA=DATA"
            raise AffexpError(
                f"Cannot download {name} of {self.title}. Fetch {', '.join(self.sha256)} from "
                f"{self.url} and put them in {where}. {choice('demo')} needs no download. "
                f"The cause: {error}"
            ) from None
