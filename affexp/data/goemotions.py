"""GoEmotions (Demszky et al., ACL 2020; CC BY 4.0): Reddit comments labelled by 82 raters."""

import csv
import hashlib
import os
from functools import lru_cache
from pathlib import Path

import numpy as np
import pandas as pd

from affexp.cache import Cache
from affexp.console import say
from affexp.data.files import File
from affexp.data.items import Items
from affexp.data.origins import Origins
from affexp.errors import AffexpError

URL = (
    "https://raw.githubusercontent.com/google-research/google-research/"
    "2adf640a14f11025ae5a9d0ec493b78530d276d3/goemotions/data/"
)
SHA256 = {
    "emotions.txt": "45c3ef86782d2a4d7fedcd6d8c111aa0d0e94720689bd164fac94fefb4495a89",
    "train.tsv": "1c254a142be5c00e80d819b9ae1bbd36d94b2eeb8f4b1271846508d57e57d9c5",
    "dev.tsv": "575489c079c9de1097062a01738f998590d6b7ead66dd1c9fd1d2ba01fd8bc62",
    "test.tsv": "0587b2dd8b27b97352adbfc3fb083d46005c8946657fdc2b1ca8b1cc7f1f8be4",
}
_GROUPS = {
    "positive": "admiration amusement approval caring desire excitement gratitude joy love "
    "optimism pride relief",
    "negative": "anger annoyance disappointment disapproval disgust embarrassment fear grief "
    "nervousness remorse sadness",
    "ambiguous": "confusion curiosity realization surprise",
}
SENTIMENT = {label: group for group, labels in _GROUPS.items() for label in labels.split()}


def goemotions_items() -> Items:
    """The comments that have one label, in the order train, dev, test."""
    return _read(*(File.at(_locate(name)) for name in SHA256))


def _locate(name: str) -> Path:
    folder = os.environ.get("AFFEXP_DATA")
    if folder and (own := Path(folder, "goemotions", name).expanduser()).is_file():
        return own
    import pooch

    downloads = Cache().root / "downloads" / "goemotions"
    if not (downloads / name).exists():
        say(f"Downloading GoEmotions' {name} to {downloads}")
    pooch.get_logger().setLevel("WARNING")
    try:
        return Path(pooch.retrieve(URL + name, SHA256[name], name, downloads))
    except (OSError, ValueError) as error:
        where = Path(folder, "goemotions") if folder else "DATA/goemotions and set AFFEXP_DATA=DATA"
        raise AffexpError(
            f"Cannot download GoEmotions' {name}. Fetch {', '.join(SHA256)} from {URL} and put "
            f"them in {where}. dataset=demo needs no download. The cause: {error}"
        ) from None


@lru_cache(maxsize=1)
def _read(emotions: File, *parts: File) -> Items:
    for file in (emotions, *parts):
        if hashlib.sha256(file.path.read_bytes()).hexdigest() != SHA256[file.path.name]:
            raise AffexpError(
                f"{file.path} is not the published file: its checksum differs. Replace it with "
                f"{URL}{file.path.name}. To use a changed copy, give it as dataset=file."
            )
    names = emotions.path.read_text(encoding="utf-8").split()
    rows: list[tuple[str, int, list[str]]] = []
    for file in parts:
        with file.path.open(encoding="utf-8", newline="") as stream:
            reader = csv.reader(stream, delimiter="\t")
            rows += [(file.path.name, line, cells) for line, cells in enumerate(reader, 1)]
    single = [
        (text.strip(), names[int(label)], name, line, comment)
        for name, line, (text, label, comment) in rows
        if "," not in label
    ]
    texts, labels, files, lines, ids = zip(*single, strict=True)
    origins = Origins(
        np.array(lines), np.array(files, dtype=object), lambda: pd.DataFrame({"id": ids})
    )
    notice = (
        f"GoEmotions: {len(single):,} comments have one label; the {len(rows) - len(single):,} "
        "with several are left out."
    )
    return Items(texts, labels, lambda item: f"comment {item + 1}", origins, (notice,))
