import pandas as pd
import pytest

from affexp.api.checks import prepare
from affexp.cli.sweep.backlog import Backlog
from affexp.settings import make_settings
from tests.support.counting import LABELS, Counting, texts_of

TEXTS = [f"{text} of joy" if item < 4 else text for item, text in enumerate(texts_of(range(40)))]


@pytest.fixture
def study(tiny_model, tmp_path):
    for name, texts in {"own": TEXTS, "other": [f"{'x' * n} y" for n in range(1, 21)]}.items():
        frame = pd.DataFrame({"text": texts, "label": LABELS * (len(texts) // 2)})
        frame.to_csv(tmp_path / f"{name}.csv", index=False)

    def build(dataset=None, **sections):
        own = {"preset": "file", "path": str(tmp_path / "own.csv")} | (dataset or {})
        model = {"name": tiny_model("llama"), "dtype": "float32"}
        return prepare(make_settings(model=model, dataset=own, **sections))

    return build


def notice(*studies, is_sweep=True):
    backlog = Backlog()
    for study in studies:
        backlog.add(study)
    return backlog.notice(is_sweep)


def test_each_text_counts_once_for_a_prompt_and_only_until_it_is_read(study, tmp_path):
    plain, masked = study(), study({"mask_emotion_words": True})
    assert "has 44 texts left" in notice(plain, masked, study(seed=1))
    assert "has 80 texts left" in notice(plain, study(protocol="bare"))
    transfer = study(analysis="transfer", transfer={"path": str(tmp_path / "other.csv")})
    assert "has 60 texts left" in notice(transfer)

    readings = plain.readings
    size = 4 * (readings.depth + 1) * readings.layer(0)[0].nbytes
    assert f"4 texts left to read, which add about {size / 1000:.1f} kB" in notice(plain, masked)
    assert notice(plain).startswith("Every text of the sweep has been read before.")


def test_probes_count_once_for_the_jobs_that_share_them(study):
    def job(seed=0, cache=True, **analysis):
        return study(seed=seed, cache=cache, analysis={"layers": 0} | analysis)

    # One pair of 20 items a side, a float32 for each, and as much again for equal classes.
    assert notice(job(), is_sweep=False) == "The probes will add up to 320 bytes to the cache."
    assert "up to 320 bytes" in notice(job(), job(alpha=0.01), job(1, cache=False))
    assert "up to 960 bytes" in notice(job(), job(layers=[0, -1]), job(1))
    assert "probes" not in notice(job(steps=[]), job(min_class_count=21))


@pytest.mark.parametrize(("before", "now", "left"), [(5, 8, 6), (5, None, 30), (None, 5, 0)])
def test_format_1_is_adopted_under_another_cap(study, tiny_model, before, now, left):
    earlier = study({"max_per_class": before}).source.texts
    Counting(tiny_model("llama")).store_as_released(earlier)
    later = study({"max_per_class": now})
    assert (f"has {left} texts left" if left else "Every text") in notice(later)
    assert len(later.extraction.unread()) == left
