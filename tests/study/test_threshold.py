import re
from dataclasses import replace

import numpy as np
import pytest

from affexp.data.corpus import NO_ANSWER
from affexp.errors import Undefined
from affexp.settings import make_settings
from affexp.study.activations import Activations
from affexp.study.remedies import more_classes
from affexp.study.selection import describe, select
from affexp.study.stages import Study
from tests.support.worlds import feature_set

GOEMOTIONS = [47, 67, 103, 105, 246, 437, 497, 553, 619, 635, 749, 831, 888, 902, 1003, 1052]
GOEMOTIONS += [1057, 1087, 1265, 1729, 1760, 1809, 1809, 2046, 2367, 2378, 3384, 16021]


def readings(sizes, right_one_in=1):
    gold = np.repeat(np.arange(len(sizes)), sizes)
    answers = np.where(np.arange(len(gold)) % right_one_in, (gold + 1) % len(sizes), gold)
    labels = [f"c{index:02d}" for index in range(len(sizes))]
    return Activations.of(feature_set(np.zeros((1, len(gold), 1), "f4"), labels, gold, answers))


@pytest.mark.parametrize(
    ("sizes", "analysis", "needed", "kept"),
    [
        ([35] * 28, {}, 17, 28),
        (GOEMOTIONS, {}, 100, 26),
        ([9000, 5000] + [35] * 20, {}, 17, 22),
        ([1000] * 10 + [12] * 50, {}, 100, 10),
        ([60] * 4 + [12] + [1] * 30, {}, 30, 4),
        ([9000, 30], {}, 30, 2),
        ([7, 6, 4], {}, 6, 2),
        ([900, 900, 900, 12], {"classes": ["c00", "c01", "C03"]}, 10, 3),
        ([900, 900, 900, 30, 19], {"items_per_class": 20}, 20, 4),
    ],
)
def test_auto_suits_the_corpus_and_the_run_says_what_it_took(sizes, analysis, needed, kept):
    source, settings = readings(sizes), make_settings(analysis=analysis)
    selection = select(source, settings)
    assert (selection.needed, len(selection.classes)) == (needed, kept)
    assert f"A class needs {needed} (analysis." in describe(selection, source.labels, settings)


def test_auto_follows_the_correct_items_and_serves_any_kept_pair():
    study = Study(make_settings(), readings([36] * 8 + [900], right_one_in=4))
    assert sum(map(len, study.selection.members)) == 36 * 8 + 900
    correct = study.with_analysis(items="correct")
    assert len(correct.selection.classes) == 9
    assert correct.with_analysis(classes=("c00", "c08")).selection.classes == ("c00", "c08")
    equal = study.with_analysis(items_per_class=36)
    assert equal.with_analysis(items="correct").selection.key == correct.selection.key


@pytest.mark.parametrize(
    ("sizes", "analysis", "keys"),
    [
        ([40, 30], {"min_class_count": 100}, ["analysis.min_class_count"]),
        ([40, 30], {"items_per_class": 35}, ["analysis.items_per_class"]),
        ([40, 3], {}, ["protocol.folds"]),
        ([40, 3], {"min_class_count": 5}, ["analysis.min_class_count", "protocol.folds"]),
    ],
)
def test_following_the_advice_keeps_two_classes(sizes, analysis, keys):
    source = readings(sizes)
    with pytest.raises(Undefined) as caught:
        select(source, make_settings(analysis=analysis))
    named, value = re.search(r"Lower (.*) to (\d+) or less\.$", str(caught.value)).groups()
    assert named.split(" and ") == keys
    sections = {"analysis": dict(analysis), "protocol": {}}
    for section, key in (name.split(".") for name in keys):
        sections[section][key] = int(value)
    assert len(select(source, make_settings(**sections)).classes) == 2


def test_advice_names_the_items_only_where_they_are_the_cause():
    correct = make_settings(analysis={"items": "correct"})
    with pytest.raises(Undefined, match=r"1 and 1\. Set analysis\.items=all\.$"):
        select(readings([30, 30], right_one_in=30), correct)
    with pytest.raises(Undefined, match=r"30 and 1\. Use data with more items"):
        select(readings([30, 1]), correct)
    silent = replace(readings([30, 30]), answers=np.full(60, NO_ANSWER), texts=("a",) * 60)
    with pytest.raises(Undefined, match=r"60 items whose .* Set protocol\.answer=score\.$"):
        select(silent, make_settings(protocol={"answer": "generate"}))


@pytest.mark.parametrize(
    ("sizes", "analysis", "keys"),
    [
        ([90, 90, 90], {}, []),
        ([90, 90, 20], {}, ["min_class_count"]),
        ([90, 90, 20], {"items_per_class": 50}, ["items_per_class"]),
        ([90, 90, 90], {"classes": ["c00", "c01"]}, ["classes"]),
        ([90, 90, 50], {"items": "correct", "min_class_count": 40}, ["min_class_count", "items"]),
    ],
)
def test_advice_on_more_classes_names_only_what_helps(sizes, analysis, keys):
    said = more_classes(readings(sizes, right_one_in=2), make_settings(analysis=analysis))
    assert re.findall(r"analysis\.(\w+)", said) == keys
