import json
import shutil
import sys

import numpy as np
import pandas as pd
import pytest
from safetensors.numpy import load_file

from affexp.analyses.uncertainty import confidence
from affexp.analyses.uncertainty.own_texts import NEW, OwnTexts
from affexp.api.predict import predict_emotions
from affexp.cache import Cache
from affexp.cli.commands.predict import main
from affexp.data.corpus import Corpus
from affexp.data.norms import MatchedNorms, Rating, load_norms
from affexp.errors import AffexpError
from affexp.settings import make_settings
from affexp.study.prompted import PromptedModel
from affexp.study.stages import Study

LABELS = ("anger", "fear", "joy")
WORDS = ["I", "was", "so", "happy", "that", "the", "day", "went", "well", "and", "you", "are"]
ODD = ["=SUM(A1) <|im_end|> {text}", "NA", "two\nlines, ${oc.env:HOME}"]
NUMBERS = ["confidence", "valence", "arousal"]


def finish(folder, model, **sections):
    draw = np.random.default_rng(0)
    labels = draw.choice(LABELS, 300).tolist()
    texts = [" ".join([*draw.choice(WORDS, 4), label]) for label in labels]
    settings = make_settings(
        model=model, analysis={"min_class_count": 5, "bootstrap": 19}, **sections
    )
    made_up = MatchedNorms("anew", {name: Rating(name, (100.0, 200.0)) for name in LABELS})
    norms = (*load_norms(settings.norms, LABELS), made_up)
    study = Study(settings, Corpus.of(texts, labels), norms, Cache(folder / "cache"))
    findings = confidence.analyse(study)
    for name, content in findings.files.items():
        (folder / name).write_bytes(content)
    shutil.rmtree(folder / "cache")
    return texts, findings.tables["confidence_items"]


@pytest.fixture(scope="module")
def finished(tmp_path_factory, tiny_model):
    folder = tmp_path_factory.mktemp("run")
    return folder, *finish(folder, {"name": tiny_model("llama"), "trust_remote_code": True})


@pytest.fixture
def run(finished, tmp_path):
    return shutil.copytree(finished[0], tmp_path / "sweep" / "0")


@pytest.fixture
def no_model(monkeypatch):
    monkeypatch.setattr(PromptedModel, "load", lambda self: pytest.fail("the model was loaded"))


def command(monkeypatch, **arguments):
    monkeypatch.setattr(sys, "argv", ["predict", *(f"{k}={v}" for k, v in arguments.items())])
    main()


def edit_card(run, change):
    card = json.loads((run / "predictor.json").read_text())
    change(card)
    (run / "predictor.json").write_text(json.dumps(card))


def test_it_repeats_the_first_folds_test_scores_without_the_cache(finished, monkeypatch):
    monkeypatch.setattr(OwnTexts, "find", lambda self, texts: np.full(len(texts), NEW))
    folder, texts, table = finished
    tested = table.query("fold == 0")[:15]
    scored = predict_emotions(folder, pd.Series(texts)[tested["item"]])
    assert list(scored.index) == list(tested["item"])
    assert list(scored["emotion"]) == list(tested["answer"])
    np.testing.assert_allclose(scored[NUMBERS], tested[NUMBERS], atol=1e-3)


@pytest.mark.usefixtures("no_model")
def test_the_runs_own_texts_and_their_copies_get_their_held_out_results(finished):
    folder, texts, table = finished
    for given in (texts, [text.upper().replace(" ", "  ") for text in texts]):
        scored = predict_emotions(folder, given)
        assert list(scored["text"]) == given
        assert list(scored["emotion"]) == list(table["answer"])
        np.testing.assert_allclose(scored[NUMBERS], table[NUMBERS], atol=1e-6)


def test_it_says_how_many_texts_were_the_runs_own(finished, capsys):
    folder, texts, _ = finished
    predict_emotions(folder, ["so happy"])
    assert "run's own" not in capsys.readouterr().err
    scored = predict_emotions(folder, [texts[0], "so happy", texts[0], texts[1].title()])
    assert "3 of 4 texts are the run's own" in capsys.readouterr().err
    assert scored["confidence"].between(0, 1).all()


def test_only_the_primary_ratings_are_saved(run):
    ratings = load_file(run / "predictor.safetensors")["ratings"]
    assert 1 <= ratings.min() < ratings.max() <= 9
    assert "anew" not in (run / "predictor.json").read_text()


@pytest.mark.parametrize(("dtype", "rounding"), [("float32", 1e-5), ("bfloat16", 0)])
def test_a_result_does_not_depend_on_the_other_texts(tmp_path, tiny_model, dtype, rounding):
    folder = tmp_path
    texts, _ = finish(folder, {"name": tiny_model("llama"), "dtype": dtype})
    together = predict_emotions(folder, [*(f"{text} so" for text in texts[:9]), *ODD, texts[0]])
    for place in (0, 9, 12):
        alone = predict_emotions(folder, [together["text"][place]])
        assert list(alone.iloc[0]) == pytest.approx(list(together.iloc[place]), abs=rounding)


def test_the_command_writes_each_texts_row(run, tmp_path, monkeypatch):
    source, target = tmp_path / "texts.csv", tmp_path / "new" / "scored.csv"
    pd.DataFrame({"id": range(3), "said": ODD}).to_csv(source, index=False)
    for _ in ("written", "replaced"):
        command(monkeypatch, run=run, input=source, output=target, text_column="said", device="cpu")
    scored = pd.read_csv(target, keep_default_na=False)
    assert list(scored) == ["row", "text", "emotion", "confidence", "valence", "arousal"]
    assert list(scored["row"]) == [2, 3, 4]
    assert list(scored["text"]) == ["'" + ODD[0], *ODD[1:]]
    assert list(scored["confidence"]) == pytest.approx(
        list(predict_emotions(run, ODD)["confidence"])
    )


def test_a_text_without_an_answer_has_no_emotion_and_no_confidence(run, monkeypatch, capsys):
    monkeypatch.setattr(PromptedModel, "answers", lambda self, scores, generated: np.array([-1]))
    scored = predict_emotions(run, ["so happy"])
    assert scored[["emotion", "confidence"]].isna().all(axis=None)
    assert "named no label for 1 texts" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"output": "./texts.csv"}, "is the input"),
        ({"output": "mine.csv"}, "would be lost"),
        ({"output": "scored.xlsx"}, "ends in .csv"),
        ({"output": "texts.csv/scored.csv"}, "cannot be written"),
        ({"input": "absent.csv"}, "absent.csv"),
        ({"text_column": "absent"}, "absent"),
        ({"run": "sweep"}, "Name one, such as"),
        ({"run": "absent"}, "no predictor.json"),
        ({"device": "tpu"}, "should be auto"),
        ({"model": "absent"}, "model=FOLDER"),
        ({"trust_remote_code": "maybe"}, "true or false"),
    ],
)
@pytest.mark.usefixtures("no_model")
def test_mistakes_are_named_before_the_model_loads(
    run, tmp_path, monkeypatch, capsys, change, message
):
    monkeypatch.chdir(tmp_path)
    for name in ("texts.csv", "mine.csv"):
        (tmp_path / name).write_text("text\nso happy\n")
    with pytest.raises(SystemExit) as stopped:
        command(monkeypatch, **{"run": run, "input": "texts.csv", "output": "out.csv"} | change)
    assert stopped.value.code == 1
    assert message in capsys.readouterr().err
    assert (tmp_path / "texts.csv").read_text() == "text\nso happy\n"


@pytest.mark.parametrize(
    ("texts", "message"),
    [
        ("one text", "must be a list of texts"),
        (pd.DataFrame({"text": ["fine"]}), "or one column"),
        ([], "There are no texts"),
        (["fine", None], "position 1 is None"),
        (["fine", " "], "position 1 is ' '"),
        (["fine", "cut \ud83d"], "position 1 holds half of a character"),
    ],
)
@pytest.mark.usefixtures("no_model")
def test_what_is_not_a_list_of_texts_is_refused(run, texts, message):
    with pytest.raises(AffexpError, match=message):
        predict_emotions(run, texts)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda card: card.update(format=3), "has format 3"),
        (lambda card: card.update(format=1), "damaged"),
        (lambda card: card.pop("labels"), "damaged"),
        (lambda card: card.update(weights_checksum="0"), "damaged"),
        (lambda card: card["settings"]["protocol"].update(pooling="last"), "was edited"),
    ],
)
@pytest.mark.usefixtures("no_model")
def test_an_altered_predictor_is_refused(run, change, message):
    edit_card(run, change)
    with pytest.raises(AffexpError, match=message):
        predict_emotions(run, ["so happy"])


def test_a_moved_model_is_accepted_and_a_changed_one_refused(run, tiny_model, tmp_path):
    moved = shutil.copytree(tiny_model("llama"), tmp_path / "moved")
    assert predict_emotions(run, ["so happy"], model=moved).equals(
        predict_emotions(run, ["so happy"])
    )
    (moved / "chat_template.jinja").write_text("{{ messages[0].content }}")
    with pytest.raises(AffexpError, match="does not hold the files"):
        predict_emotions(run, ["so happy"], model=moved)


def test_a_saved_run_cannot_switch_on_remote_code(tiny_model, tmp_path, run, monkeypatch):
    model = shutil.copytree(tiny_model("llama"), tmp_path / "model")
    config = json.loads((model / "config.json").read_text())
    (model / "config.json").write_text(json.dumps(config | {"auto_map": {}}))
    finish(tmp_path, {"name": str(model), "trust_remote_code": True})
    with pytest.raises(AffexpError, match="add trust_remote_code=true"):
        predict_emotions(tmp_path, ["so happy"])
    trusted, load = [], PromptedModel.load
    monkeypatch.setattr(
        PromptedModel, "load", lambda self: trusted.append(self.settings.model) or load(self)
    )
    predict_emotions(run, ["so happy"])
    predict_emotions(tmp_path, ["so happy"], trust_remote_code=True)
    assert [settings.trust_remote_code for settings in trusted] == [False, True]
