import shutil

import pytest

from affexp.cache import Cache
from affexp.lm.checkpoint import Checkpoint
from affexp.settings import make_settings
from affexp.study.prompted import PromptedModel


@pytest.mark.parametrize(
    ("ending", "chat", "reused"),
    [("", True, True), ("<think>", True, False), ("<think>", False, True)],
)
def test_readings_from_inside_a_thinking_block_are_not_reused(
    tiny_model, tmp_path, monkeypatch, ending, chat, reused
):
    folder = shutil.copytree(tiny_model("llama"), tmp_path / "model")
    (folder / "chat_template.jinja").write_text("{{ messages[0].content }} Reply:" + ending)
    settings = make_settings(model=folder, prompt={"chat": chat})
    key = PromptedModel(settings, ("anger", "joy"), Cache()).key
    # Earlier releases put the cue straight after the generation prompt, and had no such part.
    monkeypatch.setattr(Checkpoint, "chat_key", ())
    assert (PromptedModel(settings, ("anger", "joy"), Cache()).key == key) == reused
