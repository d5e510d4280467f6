from pathlib import Path

import numpy as np
import pytest

from affexp.errors import AffexpError
from affexp.settings import CONF, make_settings

GROUPS = ("model", "dataset", "prompt", "protocol", "analysis")
PRESETS = [(group, path.stem) for group in GROUPS for path in sorted((CONF / group).glob("*.yaml"))]


@pytest.mark.parametrize(("group", "name"), PRESETS)
def test_a_preset_changes_its_own_section_only(group, name):
    chosen, default = make_settings(**{group: name}), make_settings()
    own = {group: True}
    if (group, name) == ("protocol", "paper"):
        assert (chosen.analysis.items, chosen.analysis.min_class_count) == ("correct", 100)
        own["analysis"] = {"items", "min_class_count", "isomap_distance"}
        own |= {"prompt": {"chat"}, "steering": {"route", "layers", "chat", "prompts", "samples"}}
    if (group, name) == ("protocol", "bare"):
        own["prompt"] = {"template", "cue", "chat"}
    assert chosen.model_dump(exclude=own) == default.model_dump(exclude=own)


def test_the_papers_checkpoints():
    assert [make_settings(model=name).model.name for name in ("gemma", "mistral", "llama")] == [
        "google/gemma-2-9b",
        "mistralai/Mistral-7B-v0.1",
        "meta-llama/Meta-Llama-3-70B-Instruct",
    ]


@pytest.mark.parametrize(
    ("sections", "message"),
    [
        ({"analysis": {"permutations": "abc"}}, r"analysis\.permutations='abc' .*integer"),
        ({"analysis": {"isomap_k": 0}}, r"analysis\.isomap_k=0 should be 'auto', or .* 1"),
        ({"protocol": {"pooling": "x"}}, "'prompt', 'last' or 'late'"),
        ({"analysis": {"min_class_count": 3}}, r"at least protocol\.folds"),
        ({"analysis": {"distanse": 1}}, "not a known key"),
        ({"prompt": {"template": "no field"}}, "exactly once"),
        ({"model": {"device": "gpu"}}, "cuda:N"),
        ({"protocol": "papers"}, "paper, robust"),
        ({"distance": "cosine"}, "Unknown setting"),
    ],
)
def test_a_mistake_names_the_key_and_what_is_allowed(sections, message):
    with pytest.raises(AffexpError, match=message):
        make_settings(**sections)


def test_values_as_a_notebook_passes_them():
    settings = make_settings(
        np.int64(3),
        model=Path("a/b"),
        analysis={"layers": range(2), "classes": np.array(["a", "b"])},
    )
    assert (settings.seed, settings.model.name) == (3, "a/b")
    assert (settings.analysis.layers, settings.analysis.classes) == ((0, 1), ("a", "b"))
