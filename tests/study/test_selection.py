from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from affexp.data.corpus import NO_ANSWER
from affexp.errors import Undefined
from affexp.settings import make_settings
from affexp.study.activations import Activations
from affexp.study.selection import select
from tests.support.worlds import feature_set


def readings(sizes=(200, 53, 101, 27), errors=0.0, copies=0, seed=0):
    draw = np.random.default_rng(seed)
    gold = draw.permutation(np.repeat(np.arange(len(sizes)), sizes))
    answers = np.where(draw.random(len(gold)) < errors, (gold + 1) % len(sizes), gold)
    groups = np.arange(len(gold))
    groups[:copies] = draw.integers(0, len(gold), copies)
    labels = "abcdefgh"[: len(sizes)]
    return Activations.of(
        feature_set(np.zeros((2, len(gold), 1), "f4"), labels, gold, answers, groups)
    )


def choose(readings, seed=0, protocol=None, **analysis):
    analysis = {"min_class_count": 10, "items": "correct"} | analysis
    return select(readings, make_settings(seed=seed, protocol=protocol or {}, analysis=analysis))


def sample_of(selection, *names):
    pair = (selection.classes.index(name) for name in names)
    return [items.tolist() for items in selection.pair_sample(*pair)]


@given(st.lists(st.integers(40, 150), min_size=2, max_size=5), st.integers(0, 999))
def test_pairs_are_balanced_in_every_fold_and_copies_stay_together(sizes, seed):
    source = readings(sizes, errors=0.2, copies=30, seed=seed)
    selection = choose(source, seed)
    assert len(set(zip(source.groups, selection.folds, strict=True))) == len(set(source.groups))
    for pair in selection.pairs:
        sample = selection.pair_sample(*pair)
        first, second = (np.bincount(selection.folds[items], minlength=5) for items in sample)
        assert first.tolist() == second.tolist()
        assert first.all()
        for index, items in zip(pair, sample, strict=True):
            assert len(set(items)) == len(items)
            assert set(source.gold[items]) == {selection.label_index[index]}
            assert source.correct[items].all()


@pytest.mark.parametrize("items", ["correct", "incorrect"])
def test_folds_are_stratified_and_the_smaller_class_is_used_whole(items):
    selection = choose(readings(errors=0.5), items=items, min_class_count=5)
    for members in selection.members:
        assert np.ptp(np.bincount(selection.folds[members])) <= 1
    for pair in selection.pairs:
        smaller = min(len(selection.members[index]) for index in pair)
        assert len(selection.pair_sample(*pair)[0]) == smaller


def test_a_sample_does_not_depend_on_the_other_classes_or_the_layers():
    source = readings(errors=0.2, copies=30)
    expected = sample_of(choose(source), "a", "c")
    for change in ({"min_class_count": 60}, {"classes": ["C", "a"]}, {"layers": 1}):
        assert sample_of(choose(source, **change), "a", "c") == expected
    assert sample_of(choose(source, seed=1), "a", "c") != expected


def test_a_sample_does_not_depend_on_the_order_of_the_labels():
    source = readings(errors=0.2, copies=30)
    renamed = replace(source, gold=3 - source.gold, answers=3 - source.answers)
    assert sample_of(choose(renamed), "d", "b") == sample_of(choose(source), "a", "c")


def test_the_larger_class_is_sampled_at_random():
    source = readings((200, 50))
    drawn = np.concatenate([choose(source, seed).pair_sample(0, 1)[0] for seed in range(25)])
    counts = np.bincount(drawn, minlength=250)[source.gold == 0]
    assert 0 < counts.min() <= counts.max() < 16


def test_each_choice_of_items_leaves_out_answers_that_name_no_label():
    source = readings(errors=0.5)
    source.answers[:20] = NO_ANSWER
    correct, incorrect, both = (
        set(np.concatenate(choose(source, items=items, min_class_count=5).members))
        for items in ("correct", "incorrect", "all")
    )
    assert correct == set(np.flatnonzero(source.answers == source.gold))
    assert both == set(range(20, len(source.gold)))
    assert incorrect == both - correct


def test_equal_counts_are_stratified():
    selection = choose(readings(), items_per_class=50)
    assert selection.classes == ("a", "b", "c")
    assert all(np.bincount(selection.folds[m]).tolist() == [10] * 5 for m in selection.members)


def test_subjects_are_spread_evenly_and_never_split():
    source = readings((120, 120))
    source = replace(source, groups=np.arange(240) // 24)
    folds = choose(source).folds.reshape(10, 24)
    assert not np.ptp(folds, axis=1).any()
    assert np.bincount(folds[:, 0]).tolist() == [2] * 5


def test_one_split_tests_one_fold():
    assert choose(readings(), protocol={"cross_validate": False}).test_folds == (0,)


def test_too_few_classes_or_subjects_name_the_setting():
    with pytest.raises(Undefined, match=r"200 and 101\. Lower analysis\.min_class_count"):
        choose(readings(), min_class_count=150)
    with pytest.raises(Undefined, match=r"Lower protocol\.folds"):
        choose(replace(readings(), groups=np.arange(381) % 3))
