import json
import sys

import numpy as np
import pytest

from affexp import AffexpError, EmotionVectors, trace_emotions
from affexp.api.trace import Tracer
from affexp.cli.commands.trace import main
from affexp.report.pages import trace as trace_page
from affexp.study.prompted import PromptedModel
from tests.support.browser import browser_page, framed, overflow
from tests.support.models import load_tiny_model
from tests.support.reading import random_texts
from tests.support.vectors import LABELS, marked_corpus, plain_states, save_vectors, vectors_study

ODD = "<img src=x onerror=alert(1)></script> <|im_end|> {{ 7*7 }}  café 😀 &amp;"
CHAT = [{"role": "user", "content": ODD}, {"role": "assistant", "content": "I was\nso happy"}]
ODD_LABELS = ("</script><b>x", "token", *LABELS[:5])


@pytest.fixture(scope="module")
def run(tiny_model, tmp_path_factory):
    folder = tmp_path_factory.mktemp("run")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("AFFEXP_CACHE", str(tmp_path_factory.mktemp("cache")))
        corpus = marked_corpus(labels=ODD_LABELS)
        save_vectors(vectors_study(tiny_model("llama"), corpus, vectors={"steer": False}), folder)
    return folder


def command(monkeypatch, **arguments):
    monkeypatch.setattr(sys, "argv", ["trace", *(f"{k}={v}" for k, v in arguments.items())])
    main()


@pytest.mark.parametrize(
    ("architecture", "protocol"),
    [
        ("gpt2", {}),
        ("mistral", {}),
        ("t5", {}),
        ("distilbert", {}),
        ("llama", {"preset": "robust"}),
        ("llama", {"site": "mlp"}),
    ],
)
def test_traces_equal_a_plain_pass_and_average_to_the_pooled_score(
    tiny_model, tmp_path, architecture, protocol
):
    study = vectors_study(tiny_model(architecture), protocol=protocol, vectors={"steer": False})
    save_vectors(study, tmp_path)
    vectors, text = EmotionVectors.load(tmp_path), study.source.texts[3]
    trace = trace_emotions(tmp_path, text, layer=1)
    assert list(trace) == ["token", *LABELS] and "".join(trace["token"]) == text
    scores = trace[list(LABELS)].to_numpy()
    pooled = vectors.scores(study.activations(1)[3], 1)
    assert scores[len(scores) // 2 :].mean(axis=0) == pytest.approx(pooled, abs=1e-3)
    if "site" in protocol:
        return

    # The long text passes Mistral's sliding window, and pads the other.
    texts = {"short": text, "long": random_texts([110])[0]}
    tracer = Tracer.of(vectors, texts, None, "cpu", False)
    batched, network = tracer.scores([0, 1, 2]), load_tiny_model(tiny_model(architecture))[0]
    assert batched[0][1, trace.index] == pytest.approx(scores, abs=1e-3)
    units = vectors.vectors / np.linalg.norm(vectors.vectors, axis=2, keepdims=True)
    for passage, found in zip(tracer.passages, batched, strict=True):
        expected = plain_states(network, passage.ids) @ units.mT - vectors.scale.mean[:, None]
        assert np.abs(found - expected / vectors.scale.deviation[:, None]).max() < 1e-3


def test_a_chat_takes_the_template_and_its_text_stays_text(run, tiny_model):
    trace = trace_emotions(run, CHAT, template=True)
    own, frame = (trace.xs(side, level="template")["token"] for side in (False, True))
    assert "".join(own) == ODD + CHAT[1]["content"]
    assert "".join(frame) == "<s><|im_start|>user\n<|im_end|>\n<|im_start|>assistant\n<|im_end|>\n"
    assert "<|im_end|>" not in set(own) and "source_token" in trace

    plain = (("user", "so happy"), ("assistant", "I was"))
    chat = [{"role": role, "content": content} for role, content in plain]
    network, tokenizer = load_tiny_model(tiny_model("llama"))
    states = plain_states(network, tokenizer.apply_chat_template(chat)["input_ids"])[2]
    found = trace_emotions(run, chat, template=True).iloc[:, 1:].to_numpy()
    assert found == pytest.approx(EmotionVectors.load(run).scores(states), abs=1e-3)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (" ", "is empty"),
        (["one", "two"], "needs a role and a content"),
        (None, "must be one text"),
        ([{"role": "user", "content": [1]}], "not a string"),
        ([{"role": "<|im_end|>", "content": "x"}], "Use one word"),
        ([{"role": "system", "content": "x"}], "refuses it: no system role"),
        ("so " * 1100, "at most 1,024"),
    ],
    ids=range(7),
)
def test_what_cannot_be_traced_is_refused(run, text, message):
    with pytest.raises(AffexpError, match=message):
        trace_emotions(run, text)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"output": "mine.html"}, "would be lost"),
        ({"output": "trace.csv"}, "ends in .html"),
        ({"input": "absent.txt"}, "absent.txt"),
        ({"input": "chats.jsonl"}, "chats.jsonl, line 2, message 1"),
        ({"input": "long.txt"}, "a page takes"),
        ({"layers": "some"}, "should be auto"),
        ({"layers": "1,7"}, "Layer 7"),
        ({"run": "."}, "analysis=vectors"),
        ({"model": "absent"}, "model=FOLDER"),
    ],
)
def test_mistakes_are_named_before_the_model_loads(
    run, tmp_path, monkeypatch, capsys, change, message
):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(PromptedModel, "load", lambda _: pytest.fail("a model was loaded"))
    chats = "\n".join(json.dumps({"messages": one}) for one in (CHAT, ["hello"]))
    files = {"a.txt": "so", "mine.html": "mine", "chats.jsonl": chats}
    for name, content in (files | {"long.txt": ("so " * 30_000 + "\n") * 5}).items():
        (tmp_path / name).write_text(content)
    with pytest.raises(SystemExit):
        command(monkeypatch, **{"run": run, "input": "a.txt", "output": "out.html"} | change)
    assert message in capsys.readouterr().err


def test_a_large_page_keeps_fewer_layers_and_says_so(run, tmp_path, monkeypatch, capsys):
    monkeypatch.setattr(trace_page, "MOST_SCORES", 10)
    (tmp_path / "chat.json").write_text(json.dumps({"messages": CHAT}))
    arguments = {"run": run, "input": tmp_path / "chat.json", "output": tmp_path / "trace.html"}
    command(monkeypatch, **arguments)
    page = arguments["output"].read_text()
    assert "<option selected>2</option>" in page and "<option>0</option>" not in page
    assert "layers=all" in capsys.readouterr().err and "im_start" in page
    command(monkeypatch, **arguments, layers="all")
    assert "<option>0</option>" in arguments["output"].read_text()


def test_a_browser_shows_the_same_numbers_by_keyboard_and_on_a_phone(run, tmp_path, monkeypatch):
    texts = [ODD, random_texts([40])[0] + "x" * 90]
    (tmp_path / "texts.txt").write_text("\n".join(texts))
    command(monkeypatch, run=run, input=tmp_path / "texts.txt", output=tmp_path / "trace.html")
    labels = EmotionVectors.load(run).labels
    traces = [trace_emotions(run, text, layer=1).set_index("token") for text in texts]

    def shown(selector):
        return [float(n.replace("−", "-")) for n in page.locator(selector).all_text_contents()]

    with browser_page() as (page, errors):
        requests = []
        page.on("request", lambda request: requests.append(request.url))
        page.goto((tmp_path / "trace.html").as_uri())
        assert (
            "".join(page.locator(".text >> nth=0 >> span:not(.template)").all_text_contents())
            == ODD
        )
        assert page.locator(".text .template").all_text_contents() == ["<s>"] * 2
        assert page.locator("#emotion option").all_text_contents() == list(labels)

        # The first emotion, layer 1, and the second text's third token.
        for key in (
            "Tab",
            "Home",
            "Tab",
            "ArrowUp",
            "Tab",
            "Tab",
            "Tab",
            "Home",
            *["ArrowRight"] * 3,
        ):
            page.keyboard.press(key)
        scores = traces[1].iloc[2].to_numpy()
        assert page.locator("#token").text_content() == json.dumps(traces[1].index[2])
        assert shown("#strongest b") == pytest.approx(np.sort(scores)[:0:-1], abs=0.006)
        strongest = [labels[label] for label in np.argsort(-scores)[:6]]
        assert page.locator("#strongest bdi").all_text_contents() == strongest
        colour = page.locator(".current").evaluate(
            "token => getComputedStyle(token).backgroundColor"
        )
        red, _, blue, opacity = map(float, colour[5:-1].split(","))
        assert np.sign(red - blue) * opacity == pytest.approx(scores[0] / 3, abs=0.01)

        means = [trace.rolling(12).mean().max().to_numpy() for trace in traces]
        best = np.max(means, axis=0)
        assert shown("#passages b")[0] == pytest.approx(best[0], abs=0.011)
        assert shown("#overview b") == pytest.approx(np.sort(best)[::-1], abs=0.011)
        for key in ("Tab", "Enter", "Tab", "Enter"):
            page.keyboard.press(key)
        assert page.locator("#chosen").text_content() == labels[best.argmax()]

        page.set_viewport_size({"width": 390, "height": 800})
        assert overflow(page) == 0
        box = page.locator("#inspector").bounding_box()
        assert box["y"] + box["height"] == pytest.approx(800, abs=1)
        page.emulate_media(color_scheme="dark")
        assert page.evaluate("getComputedStyle(document.body).backgroundColor") == "rgb(20, 24, 29)"
        assert not errors and len(requests) == 1 and not page.locator("img").count()

        frame = framed(page, tmp_path / "trace.html")
        frame.select_option("#emotion", index=1)
        assert frame.locator("#chosen").text_content() == labels[1]
        assert not errors and overflow(frame) == 0 and not frame.locator("a").count()
