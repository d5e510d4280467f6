import pytest

from affexp.tracking.names import short_name
from affexp.tracking.status import RunStatus

MODEL, DATA = "HuggingFaceTB/SmolLM2-135M-Instruct", "/home/a long name/emotions/data/texts.csv"


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("model=gemma, analysis.distance=cosine, seed=1", "gemma, cosine, seed=1"),
        ("analysis.items=all, protocol.debias=false", "items=all, debias=false"),
        ("protocol.seed=1, analysis.layers=[0, 1]", "protocol.seed=1, layers=[0, 1]"),
        (
            f"model.name={MODEL}, dataset.path={DATA}",
            "SmolLM2-135M-Instruct, emotions/data/texts.csv",
        ),
        ("prompt.template=Pick one, of:\n{labels} {text} and say it", "Pick one, of: {labels} …"),
        (f"{MODEL} on {DATA}", "SmolLM2-135M-Instruct on emotions/data/texts.csv"),
    ],
)
def test_a_name_keeps_what_tells_jobs_apart(name, expected):
    params = {"model.name": MODEL, "dataset.path": DATA}
    assert short_name(RunStatus(name, params, parent="sweep", id="3f2a91")) == f"{expected} #3f2a"


def test_names_are_short_and_differ_even_where_their_settings_are_cut():
    long = ", ".join(f"analysis.key_{number}={number}" for number in range(20))
    names = {short_name(RunStatus(long, {}, parent="sweep", id=id)) for id in ("aaaa", "bbbb")}
    assert len(names) == 2 and max(map(len, names)) <= 64
