from dataclasses import replace

import numpy as np
import pytest
from sklearn.dummy import DummyClassifier
from sklearn.metrics import accuracy_score, balanced_accuracy_score, f1_score

from affexp.analyses.answers import zero_shot
from affexp.data.corpus import NO_ANSWER
from tests.support.worlds import plane_study


@pytest.mark.filterwarnings("ignore:y_pred contains classes")
def test_metrics_equal_scikit_learns_with_unmatched_answers_counted_wrong():
    study = plane_study(errors=0.4)
    gold, answers = np.minimum(study.readings.gold, 5), study.readings.answers.copy()
    answers[::10] = NO_ANSWER
    answers[answers > 5] = 0
    labels = study.readings.labels[:6]
    findings = zero_shot.analyse(
        study.on(
            replace(study.readings, labels=labels, gold=gold, answers=answers, raw_answers=gold)
        )
    )
    assert findings.metrics == pytest.approx(
        {
            "zero_shot/items": 320,
            "zero_shot/accuracy": accuracy_score(gold, answers),
            "zero_shot/accuracy_raw": 1,
            "zero_shot/majority_accuracy": DummyClassifier().fit(gold, gold).score(gold, gold),
            "zero_shot/balanced_accuracy": balanced_accuracy_score(gold, answers),
            "zero_shot/macro_f1": f1_score(gold, answers, labels=np.arange(6), average="macro"),
            "zero_shot/unmatched": 0.1,
        }
    )
    assert set(findings.tables["predictions"]["answer"][::10]) == {""}


def test_without_answers_there_is_no_accuracy():
    findings = zero_shot.analyse(plane_study())
    assert list(findings.metrics) == ["zero_shot/items"] and findings.omitted
