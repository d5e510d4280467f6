"""How often does the model name the gold emotion?"""

import numpy as np
import pandas as pd

from affexp.data.corpus import NO_ANSWER
from affexp.results import Findings
from affexp.study.stages import Study


def analyse(study: Study) -> Findings:
    """The accuracy of the answers, with a table of the items and one of the classes."""
    readings = study.readings
    gold, answers = readings.gold, readings.answers
    items = pd.DataFrame({"item": range(len(gold)), "label": readings.names(gold)})
    if readings.texts is not None:
        items.insert(1, "text", readings.texts)
    counts = np.bincount(gold[gold != NO_ANSWER], minlength=len(readings.labels))
    classes = pd.DataFrame({"label": readings.labels, "items": counts})
    metrics: dict[str, float] = {"zero_shot/items": len(gold)}
    omitted = {}
    if answers is None:
        omitted["zero_shot/accuracy"] = "there are no answers to compare with the labels."
    else:
        raw = answers if readings.raw_answers is None else readings.raw_answers
        items = items.assign(
            answer=readings.names(answers), answer_raw=readings.names(raw), correct=readings.correct
        )
        if readings.written is not None:
            items = items.assign(written=readings.written)
        answered = np.bincount(answers[answers != NO_ANSWER], minlength=len(counts))
        correct = np.bincount(gold[readings.correct], minlength=len(counts))
        classes = classes.assign(answered=answered, correct=correct)
        metrics |= {
            "zero_shot/accuracy": readings.correct.mean(),
            "zero_shot/accuracy_raw": (raw == gold).mean(),
            "zero_shot/majority_accuracy": counts.max() / len(gold),
            "zero_shot/balanced_accuracy": (correct[counts > 0] / counts[counts > 0]).mean(),
            "zero_shot/macro_f1": (2 * correct / (counts + answered)).mean(),
            "zero_shot/unmatched": (answers == NO_ANSWER).mean(),
        }
    tables = {"predictions": study.with_rows(items), "classes": classes}
    return Findings(metrics, tables=tables, omitted=omitted)
