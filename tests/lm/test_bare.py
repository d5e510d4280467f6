import numpy as np
import pytest

from affexp.errors import AffexpError
from affexp.lm.prompts import Prompt
from affexp.settings import make_settings
from tests.support.models import WINDOW
from tests.support.reading import make_reader, plain_features, random_texts

TEXTS = random_texts([1, 3, 9, 5, WINDOW + 20])


@pytest.mark.parametrize("architecture", ["llama", "gemma2", "gpt2", "bloom", "t5", "distilbert"])
def test_bare_reading_equals_a_plain_pass_over_the_text_alone(tiny_model, architecture):
    reader = make_reader(tiny_model(architecture), protocol="bare")
    reading = reader.read(TEXTS)
    assert reading.scores.shape == (len(TEXTS), 0)
    for item, text in enumerate(TEXTS):
        prompt = reader.prompter.prompt(text)
        said = reader.task.model.tokenizer.decode(prompt.ids, skip_special_tokens=True)
        assert said.replace(" ", "").lower() == text.replace(" ", "").lower()
        if reader.task.model.kind == "causal":
            assert prompt.text.start == 1
        expected = plain_features(reader, text, "text")
        np.testing.assert_allclose(reading.features[:, item], expected, atol=2e-4, rtol=1e-4)


@pytest.mark.parametrize(("length", "first"), [(1, 0), (2, 1), (30, 15), (98, 49), (400, 49)])
def test_late_pooling_starts_at_the_fiftieth_token_or_halfway(length, first):
    prompt = Prompt([0] * (length + 5), range(3, 3 + length), False)
    assert prompt.pooled("late") == range(3 + first, 3 + length)


def test_a_label_list_without_a_question_is_refused():
    with pytest.raises(AffexpError, match="protocol=bare"):
        make_settings(protocol={"answer": "none"})
