"""EmoBank (Buechel and Hahn, EACL 2017; CC BY-SA 4.0): English sentences that people rated."""

import io
from functools import lru_cache

import numpy as np
import pandas as pd

from affexp.data.cells import cell_text
from affexp.data.files import File
from affexp.data.items import GroupColumn, Items
from affexp.data.origins import Origins
from affexp.data.published import Published

EMOBANK = Published(
    "EmoBank",
    "https://raw.githubusercontent.com/JULIELab/EmoBank/"
    "248ce2a43e165a66d31aeaed83cff9641d6654e0/corpus/",
    {
        "emobank.csv": "1ade4a4a453e880c0f39d0536d2b355e8a716e0cf88236c64cdb4d438cf9605b",
        "meta.tsv": "c848266476711a3fb68395b9907ef574e60289ad916c8db79b7ea2e62ab62e0e",
    },
)


def emobank_items() -> Items:
    """Every sentence in the file's order, with its ratings `v`, `a` and `d` and its document."""
    return _read(*EMOBANK.files())


@lru_cache(maxsize=1)
def _read(sentences: File, meta: File) -> Items:
    rows = _frame(sentences, ",").merge(_frame(meta, "\t"), on="id", how="left")
    others = rows.drop(columns=["text", "V", "A", "D"])
    notice = (
        f"EmoBank: {len(rows):,} sentences from {rows['document'].nunique():,} documents, rated "
        "from 1 to 5 for valence (v), arousal (a) and dominance (d)."
    )
    return Items(
        tuple(map(cell_text, rows["text"])),
        None,
        lambda item: f"sentence {item + 1}",
        Origins(np.arange(2, len(rows) + 2), None, others.copy),
        (notice,),
        GroupColumn("EmoBank's document", tuple(rows["document"])),
        {name.lower(): rows[name].to_numpy(np.float64) for name in "VAD"},
    )


def _frame(file: File, separator: str) -> pd.DataFrame:
    # One sentence reads "None".
    return pd.read_csv(io.StringIO(EMOBANK.text(file)), sep=separator, dtype=str, na_filter=False)
