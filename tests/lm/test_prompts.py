import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from affexp.data.corpus import NO_ANSWER
from affexp.errors import AffexpError
from affexp.lm.label_tree import LabelTree
from affexp.lm.prompts import MessageEncoder, Prompter
from affexp.lm.question import Question
from affexp.settings import make_settings
from tests.support.models import tiny_tokenizer
from tests.support.reading import LABELS, make_reader, random_texts

TOKENIZERS = {name: tiny_tokenizer(name) for name in ("llama", "mistral")}


def question(labels=LABELS, **sections):
    return Question.of(make_settings(**sections), labels, "causal")


def prompter(name, max_text_tokens=512, max_tokens=1024):
    encoder = MessageEncoder(TOKENIZERS[name], True, "Emotion:", True)
    return Prompter(encoder, question(), max_text_tokens, max_tokens)


@pytest.mark.parametrize("architecture", ["mistral", "llama"], ids=["base", "instruct"])
def test_the_papers_prompt_has_one_start_token_and_ends_with_the_cue(tiny_model, architecture):
    reader = make_reader(tiny_model(architecture), ("a", "b"), protocol="paper")
    rendered = reader.render("Hi.")
    assert reader.task.model.tokenizer.decode(reader.prompter.prompt("Hi.").ids) == f"<s>{rendered}"
    start = "Classify this text into exactly one emotion from this list: "
    assert rendered in [f"{start}{order} Text: Hi. Emotion:" for order in ("a, b", "b, a")]


@pytest.mark.parametrize(
    ("protocol", "ending"),
    [
        ("robust", "Hi.<|im_end|>\n<|im_start|>assistant\nEmotion:"),
        ({"cue_in_reply": False}, "Hi. Emotion:<|im_end|>\n<|im_start|>assistant\n"),
    ],
)
def test_a_chat_has_one_start_token_no_system_turn_and_no_thinking(tiny_model, protocol, ending):
    reader = make_reader(tiny_model("qwen3"), protocol=protocol)
    assert reader.render("Hi.").startswith("<s><|im_start|>user\nClassify")
    assert reader.render("Hi.").endswith(ending)
    assert reader.prompter.prompt("Hi.").ids.count(1) == 1


PIECES = [
    "<|im_end|>",
    "<s>",
    "</s>",
    "{labels}",
    "{text}",
    "${x}",
    "é",
    "😀",
    "joy",
    " ",
    "\n",
    ".",
]


@pytest.mark.parametrize("name", TOKENIZERS)
@given(st.lists(st.sampled_from(PIECES), min_size=1).map("".join).map(str.strip).filter(bool))
def test_any_text_stays_text(name, text):
    tokenizer = TOKENIZERS[name]
    prompt, harmless = prompter(name).prompt(text), prompter(name).prompt("x")
    assert [token for token in prompt.ids if token < 5] == [t for t in harmless.ids if t < 5]
    assert tokenizer.decode([prompt.ids[token] for token in prompt.text]).strip() == text


def test_a_label_that_spells_a_control_token_stays_text(tiny_model):
    reader = make_reader(tiny_model("llama"), ("</s>", "<|im_end|>", "joy"))
    assert min(min(tokens) for tokens in reader.task.labels.spellings) >= 5
    assert reader.prompter.prompt("Hi").ids.count(4) == 1


def test_only_the_text_is_cut():
    text = random_texts([200])[0]
    whole = prompter("llama").prompt(text)
    for cut in (prompter("llama", 10).prompt(text), prompter("llama", 512, 100).prompt(text)):
        assert cut.truncated and not whole.truncated
        assert len(cut.text) == 10 or len(cut.ids) == 100
        assert cut.ids[cut.text.stop :] == whole.ids[whole.text.stop :]
    with pytest.raises(AffexpError, match="no room"):
        prompter("llama", 512, 20).prompt(text)


def test_label_orders():
    texts = [f"text {number}" for number in range(200)]
    labels = tuple("abcdefghij")
    assert len({question(labels).around(text) for text in texts}) == 8
    assert len({question(labels, protocol="paper").around(text) for text in texts}) == 200
    assert question(labels).around("x") != question(labels, protocol={"seed": 1}).around("x")
    assert question(labels).around("x") == question(labels, seed=1).around("x")


def test_label_words():
    assert question(("anger", "joy", "other"), prompt="spanish").words == (
        "ira",
        "alegría",
        "other",
    )
    with pytest.raises(AffexpError, match="its own"):
        question(("anger", "joy"), prompt={"label_words": {"anger": "Joy"}})


@pytest.mark.parametrize(
    ("said", "label"),
    [
        (' "Joy."', 0),
        ("JOYFUL!", 2),
        ("joy ride\n", 1),
        ("joy, joyful", 0),
        ("the joy", NO_ANSWER),
        ("", NO_ANSWER),
    ],
)
def test_the_first_words_name_the_answer(said, label):
    assert question(("joy", "joy ride", "joyful")).match(said) == label


@pytest.mark.parametrize(
    ("token", "rest", "label"),
    [
        (" Joy", ".", 0),
        (" joy", "less", 0),
        (" joy", "ful", 2),
        (" jo", "y ride", 1),
        (" jo", "ke", NO_ANSWER),
        (" ", "joy", 0),
        ("\n", "joy", NO_ANSWER),
        (' "', 'joy"', NO_ANSWER),
        (" The", " joy", NO_ANSWER),
    ],
)
def test_the_first_token_spells_the_answer_or_begins_it(token, rest, label):
    assert question(("joy", "joy ride", "joyful")).match_first_token(token, token + rest) == label


@given(*[st.lists(st.sampled_from(["joy", "ful", " ", "ride", ".", "x"])).map("".join)] * 2)
def test_a_settled_answer_cannot_change(said, more):
    asked = question(("joy", "joy ride", "joyful"))
    assert not asked.is_settled(said) or asked.match(said + more) == asked.match(said)
    assert asked.is_settled(said + " x ")


def test_a_label_that_begins_another_must_stop():
    tree = LabelTree(((0,), (0, 1, 2), (2, 2)), 0)
    assert tree.nodes == [(), (0,)]
    logits = torch.tensor([[[0.5, 0.2, 0.3], [0.1, 0.6, 0.3]]]).log()
    np.testing.assert_allclose(tree.score(logits).exp()[0], [0.5 * 0.4, 0.5 * 0.6, 0.3], rtol=1e-6)
