from dataclasses import replace

import pytest

from affexp.analyses.uncertainty import confidence
from affexp.analyses.uncertainty import paper_model as uncertainty
from affexp.cache import Cache
from tests.support.answers import altered
from tests.support.worlds import plane_study


@pytest.mark.parametrize("model", [uncertainty, confidence])
def test_results_ignore_the_choice_of_items_and_the_names_of_labels(model):
    study = plane_study(classes=3, items=150, layers=2, errors=0.4)
    study = replace(study, norms=(replace(study.norms[0], ratings={}),))
    expected = model.analyse(study).metrics
    assert len(expected) > 10
    for items in ("all", "correct", "incorrect"):
        cold = replace(study, cache=Cache.temporary()).with_analysis(items=items)
        assert model.analyse(cold).metrics == expected
    renamed = altered(study, gold=2 - study.source.gold, answers=2 - study.source.answers)
    assert model.analyse(renamed).metrics == pytest.approx(expected, abs=1e-3)
