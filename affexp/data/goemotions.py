"""GoEmotions (Demszky et al., ACL 2020; CC BY 4.0): Reddit comments labelled by 82 raters."""

import csv
import io
from functools import lru_cache

import numpy as np
import pandas as pd

from affexp.data.files import File
from affexp.data.items import Items
from affexp.data.origins import Origins
from affexp.data.published import Published

GOEMOTIONS = Published(
    "GoEmotions",
    "https://raw.githubusercontent.com/google-research/google-research/"
    "2adf640a14f11025ae5a9d0ec493b78530d276d3/goemotions/data/",
    {
        "emotions.txt": "45c3ef86782d2a4d7fedcd6d8c111aa0d0e94720689bd164fac94fefb4495a89",
        "train.tsv": "1c254a142be5c00e80d819b9ae1bbd36d94b2eeb8f4b1271846508d57e57d9c5",
        "dev.tsv": "575489c079c9de1097062a01738f998590d6b7ead66dd1c9fd1d2ba01fd8bc62",
        "test.tsv": "0587b2dd8b27b97352adbfc3fb083d46005c8946657fdc2b1ca8b1cc7f1f8be4",
    },
)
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
    return _read(*GOEMOTIONS.files())


@lru_cache(maxsize=1)
def _read(emotions: File, *parts: File) -> Items:
    names = GOEMOTIONS.text(emotions).split()
    rows: list[tuple[str, int, list[str]]] = []
    for file in parts:
        reader = csv.reader(io.StringIO(GOEMOTIONS.text(file), newline=""), delimiter="\t")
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
