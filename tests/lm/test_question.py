from affexp.lm.question import Question
from affexp.settings import make_settings


def test_labels_are_shown_as_spelled_and_matched_whatever_their_case():
    settings = make_settings(prompt={"label_words": {"SEVİNÇ": "Neşe"}})
    question = Question.of(settings, ("kızgın", "sevinç", "spaß", "θυμός"), "causal")
    assert question.words == ("kızgın", "Neşe", "spaß", "θυμός")
    assert list(map(question.match, [" KIZGIN.", "NEŞE", "SPASS", "ΘΥΜΟΣ"])) == [0, 1, 2, 3]
