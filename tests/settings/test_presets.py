import pytest

from affexp.errors import AffexpError
from affexp.settings import Presets


def with_model(folder, name, text):
    path = folder / "model" / f"{name}.yaml"
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    return Presets.including(folder)


def test_a_users_preset_wins_and_the_built_in_ones_remain(tmp_path):
    with_model(tmp_path, "lab/big-1.5b", "name: my/big")
    presets = with_model(tmp_path, "gemma", "name: my/gemma")
    names = [
        presets.changes("model", name)["model"]["name"]
        for name in ("gemma", "lab/big-1.5b", "gpt2")
    ]
    assert names == ["my/gemma", "my/big", "openai-community/gpt2"]


@pytest.mark.parametrize("text", ["defaults: [gemma]", "name: ${oc.env:HOME}/m", "- a", "a: ["])
def test_a_preset_that_is_not_plain_is_refused_by_name(text, tmp_path):
    with pytest.raises(AffexpError, match=r"mine\.yaml"):
        with_model(tmp_path, "mine", text).changes("model", "mine")
