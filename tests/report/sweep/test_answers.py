from dataclasses import replace

import pytest

from affexp.report.sweep.jobs import INTERRUPTED
from affexp.report.terminal import print_sweep
from affexp.study.selection import NO_LABELS
from tests.report.outcomes import grid, judged, outcome

KEYS = {"items": ["all", "correct"], "distance": ["probe", "cosine"], "seed": ["0", "1"]}


def sweep_of(holds):
    """`holds(items, distance, seed)` gives the verdict on curvature, or a job's error."""

    def run(*values):
        found = holds(*values)
        return (
            found if isinstance(found, str) else judged({"curvature": found}, evidence=str(values))
        )

    return grid(KEYS, run)


@pytest.mark.parametrize(
    ("holds", "expected"),
    [
        (lambda *_: True, "Curvature holds in all 8 jobs."),
        (lambda *_: False, "Curvature is not shown in any of the 8 jobs."),
        (lambda *_: None, "Curvature was not tested in any job."),
        (
            lambda items, *_: items == "correct",
            "Curvature holds only when items=correct, and always then (4 of 8 jobs).",
        ),
        (
            lambda items, distance, _: (items, distance) == ("all", "cosine"),
            "Curvature holds only when items=all and distance=cosine, and always then "
            "(2 of 8 jobs).",
        ),
        (
            lambda *values: values[2] == "1",
            "Curvature holds in 4 of 8 jobs. That changes with seed alone, so it may be chance.",
        ),
        (
            lambda items, _, seed: items == "correct" or seed == "0",
            "Curvature holds in 6 of 8 jobs. That changes with items and seed. "
            "It always holds when items=correct.",
        ),
        (
            lambda items, _, seed: items == "correct" and seed == "0",
            "Curvature holds in 2 of 8 jobs. That changes with items and seed. "
            "It is never shown when items=all.",
        ),
        (
            lambda items, *_: items == "all" or None,
            "Curvature holds in all 4 jobs that tested it. It was not tested in 4 jobs "
            "(where items=correct).",
        ),
        (
            lambda items, *_: items == "all" or "boom",
            "Curvature holds in all 4 finished jobs. 4 of 8 jobs failed, and so gave no verdict "
            "(where items=correct).",
        ),
    ],
)
def test_a_sentence_says_what_the_jobs_show(holds, expected):
    assert " ".join(sweep_of(holds).answers) == expected


def test_a_setting_is_not_blamed_unless_it_changes_the_verdict_with_the_others_fixed():
    def holds(items, distance, _):
        return items == "all" if (items == "all") == (distance == "probe") else "boom"

    assert sweep_of(holds).answers[0] == (
        "Curvature holds in 2 of 4 finished jobs (where items=all). The jobs that disagree differ "
        "in several settings at once, so none can be singled out."
    )


def test_claims_that_agree_share_a_sentence_and_what_holds_leads():
    def run(items, *_):
        verdicts = {"steering": None, "arousal": False, "curvature": items == "all"}
        counted = {"spectrum/dimensions": 2 if items == "all" else 5}
        return judged(verdicts | {"valence": True, "dimensions": True}, counted)

    answers = grid(KEYS, run).answers
    assert answers[0] == "Valence and countable dimensionality hold in all 8 jobs."
    assert [one.split()[0] for one in answers[1:4]] == ["Curvature", "Arousal", "Steering"]
    assert answers[4:] == [
        "The verdicts' evidence is identical for every value of distance and seed, so those jobs "
        "repeat the same tests.",
        "Dimensions of the class means: from 2.0 to 5.0 over the 8 jobs.",
    ]


def test_the_alignment_is_judged_at_each_jobs_own_level():
    def run(alpha):
        return outcome(
            {"alignment/glasgow/best_p_corrected": 0.03}, analysis={"alpha": float(alpha)}
        )

    assert grid({"alpha": ["0.01", "0.05"]}, run).answers == [
        "Significant alignment of the map holds only when alpha=0.05 (1 of 2 jobs)."
    ]


def test_equal_p_values_alone_do_not_make_jobs_repeats():
    def run(model):
        return judged({"valence": True}, {"shape/glasgow/valence_r_median": len(model) / 10})

    assert not any("repeat" in one for one in grid({"model": ["a", "bb"]}, run).answers)


def test_a_value_whose_job_failed_is_not_said_to_change_nothing():
    def answers(*values):
        sweep = grid({"k": values}, lambda k: "boom" if k == "c" else judged({"valence": True}))
        return " ".join(sweep.answers)

    assert "every value of k" in answers("a", "b")
    assert "every value of k" not in answers("a", "b", "c")


def test_a_metric_that_only_seeds_change_does_not_tell_configurations_apart():
    def run(items, _, seed):
        return outcome({"zero_shot/accuracy": int(seed) / 2, "probe/classes": len(items)})

    comparison = grid(KEYS, run)
    assert [one.name for one in comparison.varying] == ["probe/classes"]
    seeds = grid({"seed": KEYS["seed"]}, lambda seed: run("all", None, seed))
    assert [one.name for one in seeds.varying] == ["zero_shot/accuracy"]


def printed(comparison, capsys):
    print_sweep(comparison)
    return capsys.readouterr().out


def test_a_job_without_geometry_is_named_with_its_reason(capsys):
    def run(items, *_):
        found = outcome()
        omitted = {"probe/": "only one class is left."} if items == "correct" else {}
        return replace(found, findings=replace(found.findings, omitted=omitted))

    comparison = grid(KEYS, run)
    assert comparison.answers == ["4 of 8 jobs produced no geometry (where items=correct)."]
    text = printed(comparison, capsys)
    assert text.count("(no geometry)") == 2 and "only one class is left." in " ".join(text.split())


def test_a_corpus_without_labels_has_no_geometry_to_miss():
    found = outcome()
    rated = replace(found, findings=replace(found.findings, omitted={"probe": NO_LABELS}))
    assert grid(KEYS, lambda *_: rated).without_geometry == {}


def test_the_console_has_the_same_columns_whatever_varies(capsys, monkeypatch):
    monkeypatch.setenv("COLUMNS", "80")
    headings = set()
    for name in ("zero_shot/accuracy", "isomap/trust_gain_1"):
        sweep = grid({"k": ["3", "5"]}, lambda k, name=name: outcome({name: int(k) / 10}))
        lines = printed(sweep, capsys).splitlines()
        start = next(n for n, line in enumerate(lines) if "Peak pair" in line)
        headings.add(" ".join(" ".join(lines[start : start + 2]).split()))
        assert max(map(len, lines)) <= 80
    assert len(headings) == 1 and headings.pop().startswith("Zero-shot")


def test_an_interrupted_sweep_prints_its_command_on_one_line(capsys):
    command = "python -m affexp -m seed=0,1" + " analysis.steps=[shape]" * 6
    sweep = grid({"seed": ["0", "1"]}, lambda s: outcome() if s == "0" else INTERRUPTED, command)
    text = printed(sweep, capsys)
    assert command in text and "Failed" not in text
