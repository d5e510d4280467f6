import numpy as np
import pandas as pd
import pytest

import affexp
from affexp.study.prompted import PromptedModel

QUICK = {"steps": ["geometry", "intervals"], "permutations": 19, "bootstrap": 199, "max_rank": 2}


def writers_world(signal):
    """Each writer has a style, a favourite label, and a chance that the model understands them."""
    draw = np.random.default_rng(0)
    writer = np.repeat(np.arange(45), 20)
    gold = np.where(draw.random(900) < 0.9, writer % 3, draw.integers(3, size=900))
    vectors = draw.normal(size=(45, 40))[writer] + 0.5 * draw.normal(size=(900, 40))
    vectors[:, :3] += signal * np.eye(3)[gold]
    answers = np.where(draw.random(900) < draw.beta(0.5, 0.5, 45)[writer], gold, (gold + 1) % 3)
    names = np.array(["anger", "fear", "joy"])
    return (vectors, names[gold], names[answers]), writer


def with_and_without_groups(signal):
    arrays, writer = writers_world(signal)
    return [affexp.analyse_features(*arrays, groups=g, analysis=QUICK) for g in (writer, None)]


def test_a_writers_style_passes_for_emotion_only_without_groups():
    grouped, plain = (one.metrics for one in with_and_without_groups(signal=0))
    assert plain["probe/peak_accuracy"] > 0.85
    assert grouped["probe/peak_accuracy_low"] < 0.5 < grouped["probe/peak_accuracy_high"]


def test_intervals_widen_to_the_spread_between_writers():
    grouped, plain = with_and_without_groups(signal=2)

    def width(result, name):
        return result.metrics[f"{name}_high"] - result.metrics[f"{name}_low"]

    for name in ("zero_shot/accuracy", "probe/peak_accuracy"):
        assert width(grouped, name) > 2 * width(plain, name)
    error = grouped.tables["predictions"].groupby("group")["correct"].mean().sem()
    assert width(grouped, "zero_shot/accuracy") == pytest.approx(4 * error, rel=0.2)


def test_a_saved_run_keeps_its_texts_and_folds_but_no_writers_name(tmp_path):
    (vectors, labels, _), writer = writers_world(signal=1)
    texts, names = [f"={item}" for item in range(900)], [f"secret{one}" for one in writer]
    np.savez(tmp_path / "x.npz", features=vectors, labels=labels, texts=texts, groups=names)
    dataset = {"preset": "features", "path": tmp_path / "x.npz"}
    result = affexp.analyse(dataset=dataset, analysis={"steps": []})
    result.save(tmp_path / "run")
    loaded = affexp.Result.load(tmp_path / "run")
    pd.testing.assert_frame_equal(loaded.items, result.items)
    pd.testing.assert_frame_equal(loaded.class_means(0), result.class_means(0))
    assert list(loaded.items["text"]) == texts
    assert loaded.items.groupby(writer)["fold"].nunique().max() == 1
    files = [path for path in (tmp_path / "run").rglob("*") if path.is_file()]
    assert files and not any(b"secret" in path.read_bytes() for path in files)


def test_other_texts_give_the_study_another_key():
    keys = []

    def note(study):
        keys.append(study.key)
        return affexp.Findings()

    arrays, _ = writers_world(signal=1)
    for word in ("a", "a", "b"):
        texts = [f"{word} {item}" for item in range(900)]
        affexp.analyse_features(*arrays, texts=texts, analysis={"steps": [note]})
    assert keys[0] == keys[1] != keys[2]


def test_groups_need_no_second_reading_and_too_few_are_refused_first(
    tiny_model, monkeypatch, tmp_path
):
    items = np.arange(40)
    table = pd.DataFrame(
        {
            "text": [f"text {item}" for item in items],
            "label": ["anger", "joy"] * 20,
            "writer": [f"secret{item // 4}" for item in items],
            "site": items // 14,
        }
    )

    def run(column):
        dataset = {"group_column": column}
        return affexp.analyse(table, tiny_model("llama"), dataset=dataset, analysis={"steps": []})

    assert run(None).items.groupby("writer")["fold"].nunique().max() > 1
    monkeypatch.setattr(PromptedModel, "load", lambda _: pytest.fail("loaded a model"))
    run("writer").save(tmp_path / "run")
    loaded = affexp.Result.load(tmp_path / "run").items
    assert loaded.groupby("fold")["writer"].nunique().tolist() == [2] * 5
    assert "secret" not in (tmp_path / "run" / "predictions.csv").read_text()
    monkeypatch.setattr(PromptedModel, "orders", lambda *_: pytest.fail("read the corpus"))
    with pytest.raises(affexp.AffexpError, match=r"of the 3 groups\. Lower protocol\.folds to 3"):
        run("site")
