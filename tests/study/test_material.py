from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression

from affexp.errors import AffexpError, Undefined
from affexp.numerics.logistic import pairs
from tests.support.worlds import plane_study

ANALYSIS = {"items": "correct", "classes": ["class00", "class01", "class03"], "layers": 0}


@pytest.fixture
def study():
    return plane_study(classes=4, errors=0.2, analysis=ANALYSIS, protocol={"standardize": False})


def test_items_line_up_with_activations_and_class_means(study):
    items, x = study.items, study.activations(-1)
    np.testing.assert_array_equal(x, study.source.layers[2])
    np.testing.assert_array_equal(items["fold"], study.selection.folds)
    kept = (items["label"] == items["answer"]) & (items["label"] != "class02")
    expected = pd.DataFrame(x, dtype=float)[kept].groupby(items["label"]).mean()
    pd.testing.assert_frame_equal(study.class_means(2), expected)


def test_a_probe_is_scikit_learns_on_the_other_folds_and_points_to_the_second_label(study):
    x, selection = study.activations(1), study.selection
    sample = np.concatenate(selection.pair_sample(0, 2))
    references = []
    for fold in selection.test_folds:
        train = sample[selection.folds[sample] != fold]
        fit = LogisticRegression(C=study.settings.analysis.probe_c, tol=1e-8, max_iter=999)
        references.append(fit.fit(x[train], study.readings.gold[train] == 0).decision_function(x))
    weights, intercept = study.probe("CLASS03", "class00", -2, fold=3)
    np.testing.assert_allclose(x @ weights + intercept, references[3], atol=0.01)
    mean = study.probe("class00", "class03", 1)
    np.testing.assert_allclose(
        x @ mean.weights + mean.intercept, -np.mean(references, 0), atol=0.01
    )


def test_only_the_missing_pair_is_fitted(study, monkeypatch):
    fit, counts = pairs.fit_pairs, []
    monkeypatch.setattr(pairs, "fit_pairs", lambda *a: counts.append(len(a[3])) or fit(*a))
    study.probe("class00", "class01", 0)
    study.probes.at(0)
    study.probe("class03", "class01", 0)
    assert counts == [1, 2]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("class00", "glee", 0), "'glee' is no label.*class00, class01, class03"),
        (("class00", "class02", 0), "was not kept"),
        (("class00", "Class00", 0), "two different labels"),
        (("class00", "class01", 3), "no layer 3.*0 to 2"),
        (("class00", "class01", -4), "no layer -4"),
        (("class00", "class01", "last"), "no layer 'last'"),
        (("class00", "class01", 0, 5), "fold 5. Use 0, 1, 2, 3, 4"),
    ],
)
def test_bad_arguments_are_explained(study, arguments, message):
    with pytest.raises(AffexpError, match=message):
        study.probe(*arguments)


def test_items_need_no_kept_class(study):
    empty = study.with_analysis(min_class_count=999)
    pd.testing.assert_frame_equal(empty.items, study.items)
    with pytest.raises(Undefined, match="min_class_count"):
        empty.class_means(0)


def test_with_rows_follows_the_item_and_keeps_the_tables_own_columns(study):
    study = study.on(replace(study.readings, groups=np.arange(160) // 2))
    table = pd.DataFrame({"item": [9, 2, 9], "fold": -1}, index=[5, 5, 0])
    assert study.with_rows(table).equals(table.assign(group=[4, 1, 4]))
    with pytest.raises(AffexpError, match="0 to 159"):
        study.with_rows(pd.DataFrame({"item": [-1]}))
