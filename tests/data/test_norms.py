"""Every rating in these files is made up."""

import csv
import os
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from affexp.data.files import BUNDLED
from affexp.data.goemotions import SENTIMENT
from affexp.data.norms import Rating, coverage, load_norms
from affexp.errors import AffexpError
from affexp.settings import make_settings
from tests.support.sources import section

RATED = {"joy": (1.25, 2.5), "sad": (3.75, 4.5), "null": (5.25, 6.5), "TRUE": (7.75, 8.5)}
LABELS = ("joy", "sadness", "null", "true", "absent")
EXPECTED = {
    label: Rating(word.lower(), values)
    for label, (word, values) in zip(LABELS, RATED.items(), strict=False)
}


def rows(template, shift=0):
    return "".join(template.format(w=w, v=v + shift, a=a) + "\n" for w, (v, a) in RATED.items())


ANEW_ROW = "{w}\t7\t{v}\t0.1\t{a}\t0.2\t0.3\t0.4"
ANEW_1999 = (
    'Prose about "valence, arousal\tand each word.\n' * 35
    + "Word\tWdNum\tValMn\tValSd\tAroMn\tAroSD\tDomMN\tDomSD\tFrequency\n\n\n"
    + "".join(
        f"{title}\n" + rows(ANEW_ROW + "\t.", shift) + "\n"
        for shift, title in enumerate(["All subjects", "Male Subjects", "Female Subjects"])
    )
).replace("\n", "\r\n") + "\0\0\0"
LAYOUTS = [
    ("anew", "ANEW.TXT", ANEW_1999),
    ("custom", "ANEW.TXT", ANEW_1999),
    (
        "anew",
        "ANEW2010All.txt",
        "Word\tWdnum\tValMn\tValSD\tAroMn\tAroSD\tDomMn\tDomSD\n"
        + rows(ANEW_ROW)
        + rows(ANEW_ROW, 1),
    ),
    (
        "anew",
        "anew.csv",
        "Description,Word No.,Valence Mean,Valence SD,Arousal Mean,Arousal SD,Dominance Mean,"
        "Dominance SD,Word Frequency\n" + rows("{w},7,{v},0.1,{a},0.2,0.3,0.4,."),
    ),
    (
        "warriner",
        "ratings.csv",
        ",Word,V.Mean.Sum,V.SD.Sum,V.Rat.Sum,A.Mean.Sum,V.Mean.M\n" + rows("1,{w},{v},1,9,{a},2"),
    ),
    ("nrc_vad", "nrc.txt", "Word\tValence\tArousal\tDominance\n" + rows("{w}\t{v}\t{a}\t0.5")),
    ("nrc_vad", "nrc.txt", "term\tvalence\tarousal\tdominance\n" + rows("{w}\t{v}\t{a}\t-0.5")),
    ("nrc_vad", "nrc.txt", rows("{w}\t{v}\t{a}\t0.5") + "word\t0.1\t0.2\t0.3\n"),
    (
        "custom",
        "glasgow.csv",
        "Words,Length,AROU,,,VAL,,,DOM,,\n,,M,SD,N,M,SD,N,M,SD,N\n"
        + rows("{w},3,{a},1,30,{v},1,30,5,1,30"),
    ),
    ("custom", "own.csv", "Arousal;Word;Valence\n" + rows("{a};{w};{v}").replace(".", ",")),
    ("custom", "own.csv", "word,valence,arousal\n" + rows("{w},{v},{a}") + "absent,NA,2\n"),
    ("custom", "own.jsonl", rows('{{"word": "{w}", "valence": {v}, "arousal": {a}}}')),
]


def norms_of(labels, **keys):
    return load_norms(section("norms", **keys), labels)


@pytest.mark.parametrize(("key", "name", "content"), LAYOUTS, ids=lambda value: value[:12])
def test_every_layout_gives_the_same_ratings(tmp_path, key, name, content):
    (tmp_path / name).write_bytes(content.encode())
    glasgow, own = norms_of(LABELS, primary="glasgow", **{key: str(tmp_path / name)})
    plane = {label: Rating(one.word, one.values[:2]) for label, one in own.ratings.items()}
    assert (glasgow.name, own.name, plane) == ("glasgow", key, EXPECTED)
    dominance = {one.values[2:] for one in own.ratings.values()}
    if name.startswith(("own", "ratings")):
        assert dominance == {()}
    else:
        assert dominance in ({(0.3,)}, {(0.5,)}, {(-0.5,)}, {(5,)})


def test_anew_is_hinted_at_until_the_variable_names_it(tmp_path, monkeypatch):
    found, hint = coverage(norms_of(["joy", "relief", "zzz"]), ["joy", "relief", "zzz"])
    assert "2 of 3 labels (relief as relieved); no word for zzz" in found
    assert "AFFEXP_ANEW" in hint
    monkeypatch.setenv("AFFEXP_ANEW", str(tmp_path / "ANEW.TXT"))
    with pytest.raises(AffexpError, match="AFFEXP_ANEW: there is no file"):
        norms_of(LABELS)
    (tmp_path / "ANEW.TXT").write_bytes(ANEW_1999.encode())
    assert coverage(norms_of(LABELS), LABELS)[0].startswith("Norms anew: 4 of 5")


def test_glasgow_covers_goemotions_and_the_usual_adjectives():
    [glasgow] = norms_of([*SENTIMENT, "neutral"])
    assert SENTIMENT.keys() - glasgow.ratings.keys() == {"disapproval"}
    assert {label: r.word for label, r in glasgow.ratings.items() if r.word != label} == {
        "admiration": "admired",
        "caring": "care",
        "curiosity": "curious",
        "disappointment": "disappointed",
        "nervousness": "nervous",
        "realization": "realize",
        "relief": "relieved",
    }
    usual = ["afraid", "proud", "lonely", "loneliness", "surprised", "terrified", "contentment"]
    assert list(norms_of(usual)[0].ratings) == usual


def test_the_users_words_replace_labels():
    [glasgow] = norms_of(["miedo", "joy", "love"], words={"Miedo": "Fear", "joy": "zzz"})
    assert {label: r.word for label, r in glasgow.ratings.items()} == {
        "miedo": "fear",
        "love": "love",
    }


def test_no_word_is_in_two_families():
    words = " ".join((BUNDLED / "word_forms.txt").read_text().splitlines()[1:]).split()
    assert len(words) == len(set(words))


FULL_GLASGOW = Path(os.environ.get("AFFEXP_DATA", ""), "glasgow", "glasgow_norms.csv")


@pytest.mark.skipif(not FULL_GLASGOW.exists(), reason="needs a full copy of the Glasgow Norms")
def test_the_extract_equals_the_full_norms():
    words = [row[0] for row in csv.reader((BUNDLED / "glasgow.csv").read_text().splitlines()[4:])]
    full, extract = norms_of(words, custom=str(FULL_GLASGOW))
    assert extract.ratings == full.ratings
    assert len(extract.ratings) > 250


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("word,valence\njoy,1\n", "usual name for the arousal"),
        ("word,valence,arousal\njoy,high,1\n", "line 2: the rating 'high'"),
        ("word,valence,arousal\njoy,inf,1\n", "line 2: the rating 'inf'"),
        ("word,valence,arousal\njoy,1,5,2,5\n", "line 2: expected 3 fields"),
        ("word,valence,arousal\njoy,1,2\nJoy,3,4\n", "rates 'joy' 2 times"),
        ("word,valence,arousal\n", "holds no word"),
    ],
)
def test_bad_norms_are_refused(tmp_path, content, message):
    (tmp_path / "own.csv").write_text(content)
    with pytest.raises(AffexpError, match=message):
        norms_of(["joy"], custom=str(tmp_path / "own.csv"))


@given(st.floats(-100, 100), st.floats(-100, 100), st.sampled_from(".,"))
def test_any_rating_survives_either_decimal_mark(tmp_path_factory, valence, arousal, mark):
    path = tmp_path_factory.mktemp("norms") / "own.csv"
    path.write_text(f"word;valence;arousal\njoy;{valence};{arousal}\n".replace(".", mark))
    assert norms_of(["joy"], custom=str(path))[0].ratings["joy"] == Rating(
        "joy", (valence, arousal)
    )


def test_the_primary_set_comes_first(tmp_path):
    labels = ["anger", "fear", "joy", "love", "pride"]
    paths = {}
    for name, count in (("anew", 5), ("custom", 5), ("warriner", 2)):
        rows = [f"{word},{index},{index % 2}" for index, word in enumerate(labels[:count])]
        (tmp_path / f"{name}.csv").write_text("\n".join(["word,valence,arousal", *rows]))
        paths[name] = str(tmp_path / f"{name}.csv")

    def primary(*names, **keys):
        settings = make_settings(norms={name: paths[name] for name in names} | keys)
        return load_norms(settings.norms, labels)[0].name

    assert [primary(), primary("custom"), primary("custom", "anew")] == [
        "glasgow",
        "custom",
        "anew",
    ]
    assert primary("warriner") == primary("anew", primary="glasgow") == "glasgow"
    with pytest.raises(AffexpError, match=r"norms\.anew=PATH"):
        primary(primary="anew")


def test_a_further_axis_is_a_column(tmp_path):
    path = tmp_path / "own.csv"
    path.write_text("word,Novelty,valence,arousal\njoy,3,8,7\nfear,,2,6\n")
    settings = make_settings(norms={"custom": str(path), "axes": ["novelty"], "primary": "custom"})
    own, glasgow = load_norms(settings.norms, ["fear", "joy"])
    assert own.on(["novelty", "valence"]) == {"joy": (3, 8)}
    assert len(own.on(["valence"])) == 2
    assert "novelty" not in glasgow.axes
    with pytest.raises(AffexpError, match="no set of norms has such a column"):
        load_norms(make_settings(norms={"axes": ["novelty"]}).norms, ["joy"])


def test_a_matched_word_keeps_the_file_s_spelling(saved):
    path = saved("word,valence,arousal\nSpaß,8,6\nKIZGIN,2,7\nsevinç,8,7\nİlgi,6,5\n")
    norms = load_norms(section("norms", custom=str(path), primary="custom"), ["spaß", "kızgın"])
    assert [rating.word for rating in norms[0].ratings.values()] == ["spaß", "kızgın"]
