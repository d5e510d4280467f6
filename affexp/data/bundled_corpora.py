"""The model-written texts that come with affexp."""

import numpy as np
import pandas as pd

from affexp.data.files import BUNDLED
from affexp.data.items import GroupColumn, Items
from affexp.data.origins import Origins

DEMO_NOTICE = "The demo corpus is model-written and model-labelled. It is only a demonstration."
STORIES_NOTICE = "The stories are model-written and model-labelled. No person has rated them."


def demo_items() -> Items:
    """Short texts with GoEmotions' labels."""
    texts, labels = _columns("demo.tsv")
    origins = Origins(np.arange(len(texts)) + 2)
    return Items(texts, labels, lambda item: f"text {item + 1}", origins, (DEMO_NOTICE,))


def story_items() -> Items:
    """A story for each emotion and topic, grouped by topic."""
    texts, labels, topics = _columns("stories.tsv")
    origins = Origins(np.arange(len(texts)) + 2, None, pd.DataFrame({"topic": topics}).copy)
    groups = GroupColumn("The stories' topic", topics)
    return Items(
        texts, labels, lambda item: f"story {item + 1}", origins, (STORIES_NOTICE,), groups
    )


def _columns(name: str) -> list[tuple[str, ...]]:
    lines = (BUNDLED / name).read_text(encoding="utf-8").splitlines()
    return list(zip(*(line.split("\t") for line in lines[1:]), strict=True))
