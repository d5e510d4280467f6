import numpy as np
import pytest

from affexp.analyses.geometry import alignment, equal_sizes
from affexp.analyses.similarity import compare_geometries
from affexp.errors import AffexpError, Undefined
from affexp.results import Findings, Outcome
from tests.support.answers import altered
from tests.support.distances import noise, reordered, run_of
from tests.support.worlds import plane_study


def test_labels_meet_by_name_and_flat_layers_are_left_out():
    matrix, order = noise(9), [8, 3, 7, 1, 2, 6, 5, 4]
    first = run_of({0: noise(9, 1), 4: matrix, 5: 1 - np.eye(9)}, "abcdefghi")
    second = run_of({2: noise(8, 2), 7: reordered(matrix, order) ** 3}, "IDHBCGFx")
    found = compare_geometries(first, second, 199, 0)
    best = {"labels": 7, "best_rho": 1, "best_first_layer": 4, "best_second_layer": 7}
    for name, value in best.items():
        assert found.metrics[f"similarity/{name}"] == pytest.approx(value)
    assert found.metrics["similarity/best_p_corrected"] < 0.02
    assert found.tables["similarity"]["first_layer"].tolist() == [0, 0, 4, 4]


def test_labels_meet_by_word_form():
    matrix = noise(5)
    first = run_of({0: matrix}, ["anger", "fear", "joy", "sadness", "surprise"])
    second = run_of({0: matrix}, ["angry", "afraid", "joyful", "Sad", "tired"])
    found = compare_geometries(first, second, 19, 0).metrics
    assert (found["similarity/labels"], found["similarity/best_rho"]) == (4, pytest.approx(1))


def test_labels_that_differ_only_in_case_stay_apart():
    run = run_of({0: noise(4)}, "aAbc")
    assert compare_geometries(run, run, 19, 0).metrics["similarity/labels"] == 4


@pytest.mark.parametrize(
    ("settings", "cautioned"),
    [({}, True), ({"items_per_class": 50}, False), ({"distance": "crossnobis"}, False)],
)
def test_says_when_class_sizes_could_explain_it(settings, cautioned):
    run = run_of({0: noise(5)}, "abcde", **settings)
    assert ("class sizes" in compare_geometries(run, run, 19, 0).statements[-1]) == cautioned


def test_two_distances_of_one_planted_world_agree():
    studies = (plane_study(layers=1, analysis={"distance": name}) for name in ("probe", "cosine"))
    runs = [Outcome(alignment.analyse(s), s.settings.model_dump(), {}) for s in studies]
    assert compare_geometries(*runs, 199, 0).metrics["similarity/best_p_corrected"] < 0.05


def test_says_why_runs_cannot_be_compared():
    run = run_of({0: noise(5)}, "abcde")
    with pytest.raises(Undefined, match=r"share 3 kept labels.*dataset.label_map"):
        compare_geometries(run, run_of({0: noise(5)}, "abcxy"))
    with pytest.raises(Undefined, match="all equal"):
        compare_geometries(run, run_of({0: 1 - np.eye(5)}, "abcde"))
    with pytest.raises(AffexpError, match=r"second run.*analysis.steps"):
        compare_geometries(run, Outcome(Findings(), {}, {}))


def test_runs_are_compared_on_classes_of_equal_size():
    gold = np.repeat(np.arange(8), np.arange(5, 85, 10) + 5)[:320]
    study = altered(plane_study(layers=1), gold=gold)
    whole = alignment.analyse(study)
    both = whole | equal_sizes.analyse(study)
    cut = alignment.analyse(study.with_analysis(items_per_class=10))

    def rho(first):
        runs = (Outcome(found, study.settings.model_dump(), {}) for found in (first, cut))
        return compare_geometries(*runs, 19, 0).metrics["similarity/best_rho"]

    assert rho(both) == pytest.approx(1)
    assert rho(whole) < 0.9
