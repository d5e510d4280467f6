import json
import shutil
from pathlib import Path

import pytest

from affexp.cache import Cache
from affexp.errors import AffexpError
from affexp.lm.chat import render_chat
from affexp.lm.checkpoint import find_checkpoint
from affexp.lm.prompts import MessageEncoder
from tests.support.models import CHAT_TEMPLATE, tiny_tokenizer
from tests.support.reading import make_reader

TOKENIZER = tiny_tokenizer("llama")


def template(asking="", answering="", content="message.content", start="{{ bos_token }}"):
    """`asking` ends the generation prompt, and `answering` stands before a finished answer."""
    return (
        f"{start}{{% for message in messages %}}[{{{{ message.role }}}}]"
        f"{{{{ {answering!r} if message.role == 'assistant' }}}}{{{{ {content} }}}}{{% endfor %}}"
        f"{{{{ '[assistant]' + {asking!r} if add_generation_prompt }}}}"
    )


def encoder_for(source, monkeypatch):
    monkeypatch.setattr(TOKENIZER, "chat_template", source)
    return MessageEncoder(TOKENIZER, True, "Emotion:", True)


def prompt_of(source, monkeypatch):
    return TOKENIZER.decode(encoder_for(source, monkeypatch).encode("Hi.")[0])


@pytest.mark.parametrize(
    ("asking", "answering", "before_cue"),
    [
        ("<think>\n", "", "<think>\n\n</think>\n\n"),
        ("<think>", "", "<think></think> "),
        ("[THINK]", "", "[THINK][/THINK] "),
        ("<think>\n", "<think>\n</think>\n", "<think>\n</think>\n"),
        ("", "<|channel|>final<|message|>", "<|channel|>final<|message|> "),
        ("<think></think>\n", "", "<think></think>\n"),
        ("</think>\n", "</think>\n", "</think>\n"),
        ("\n", "\n<think>\n\n</think>\n\n", "\n"),
        ("", " ", " "),
    ],
)
def test_the_cue_stands_where_the_final_answer_starts(monkeypatch, asking, answering, before_cue):
    found = prompt_of(template(asking, answering), monkeypatch)
    assert found == f"<s>[user]Hi.[assistant]{before_cue}Emotion:"


def test_a_template_that_prints_or_computes_with_the_date_gets_a_fixed_one(monkeypatch):
    start = "{{ strftime_now('%d %b %Y') }}, {{ strftime_now('%d') | int - 1 }}"
    assert prompt_of(template(start=start), monkeypatch).startswith("26 Jul 2024, 25[user]")


@pytest.mark.parametrize("start", ["", "{{ bos_token }}"])
@pytest.mark.parametrize("content", ["message.content[0].text", "message.content[0].text.strip()"])
def test_a_template_may_want_a_list_of_parts(monkeypatch, content, start):
    found = prompt_of(template(content=content, start=start), monkeypatch)
    assert found == "<s>[user]Hi.[assistant] Emotion:"


def test_a_whole_chat_gets_the_date_and_its_parts_too():
    source = template(content="message.content[0].text", start="{{ strftime_now('%Y') }}")
    turns = [("user", "Hi."), ("assistant", "Yes?"), ("user", "Bye.")]
    assert render_chat(source, {}, turns) == "2024[user]Hi.[assistant]Yes?[user]Bye."


def test_templates_render_as_in_transformers(monkeypatch):
    source = (
        "{% set seen = namespace(count=0) %}\n  {% for message in messages %}\n"
        "{% if loop.index > 5 %}{% break %}{% endif %}{% set seen.count = seen.count + 1 %}\n"
        "{% generation %}{{ dict(é='<') | tojson }}{% endgeneration %}{{ message.content }}\n"
        "  {% endfor %}{{ seen.count }}{{ eos_token }}{{ tools is none }}{{ enable_thinking }}\n"
    )
    encoder = encoder_for({"tools": "unused", "default": source}, monkeypatch)
    expected = TOKENIZER.apply_chat_template(
        [{"role": "user", "content": "Hi."}], tokenize=False, enable_thinking=False
    )
    assert f"{encoder.opening}Hi.{encoder.closing}" == f"{expected} Emotion:"


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        ("{{ raise_exception('needs a system turn') }}", "needs a system turn"),
        ("{% if %}", "Expected an expression"),
        ("Nothing.", "exactly once"),
        ("{{ messages.append(1) }}", "unsafe"),
        ("{{ namespace(__html__=1) }}", "private name"),
    ],
)
def test_an_unusable_template_is_refused_with_the_way_round(monkeypatch, source, cause):
    with pytest.raises(AffexpError, match=rf"{cause}.*prompt\.chat=false"):
        encoder_for(source, monkeypatch)


@pytest.mark.parametrize(
    ("source", "adds"),
    [(CHAT_TEMPLATE, False), (template("", " "), False), (template("<think>"), True)],
)
@pytest.mark.parametrize("place", ["chat_template.jinja", "tokenizer_config.json"])
def test_the_key_grows_only_where_the_generation_prompt_does_not_suffice(
    tmp_path, place, source, adds
):
    (tmp_path / "config.json").write_text("{}")
    named = json.dumps({"chat_template": [{"name": "default", "template": source}]})
    (tmp_path / place).write_text(source if place.endswith("jinja") else named)
    checkpoint = find_checkpoint(str(tmp_path), None, Cache())
    assert (checkpoint.chat_template, bool(checkpoint.chat_key)) == (source, adds)


def test_a_vision_model_takes_its_processors_template(tiny_model, tmp_path):
    folder = Path(shutil.copytree(tiny_model("mistral3"), tmp_path / "model"))
    (folder / "chat_template.json").write_text(json.dumps({"chat_template": template()}))
    assert make_reader(str(folder)).render("Hi.").endswith("Hi.[assistant] Emotion:")
    assert find_checkpoint(str(folder), None, Cache()).chat_key
