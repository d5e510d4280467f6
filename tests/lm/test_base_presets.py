import pytest

from affexp.api.checks import prepare
from affexp.settings import make_settings
from affexp.study.matching import peers
from tests.cli.sweep.test_plan import plan_of
from tests.support.reading import make_reader, random_corpus


@pytest.mark.parametrize(
    ("preset", "prompt", "templated"),
    [("qwen", {}, False), ("qwen", {"chat": True}, True), ("llama", {}, True)],
)
def test_a_base_preset_uses_no_template_unless_asked(tiny_model, preset, prompt, templated):
    reader = make_reader(tiny_model("qwen2"), model={"preset": preset}, prompt=prompt)
    assert ("<|im_start|>" in reader.render("Hi.")) == templated


@pytest.mark.parametrize(("own", "other"), [("qwen", "llama"), ("llama", "qwen")])
def test_a_matched_model_is_read_as_in_its_own_job(tiny_model, own, other):
    settings = make_settings(model={"preset": own, "name": tiny_model("qwen2")})
    study = prepare(settings, random_corpus(30)).with_analysis(match_models=(other,))
    assert peers(study)[0].settings.chat == make_settings(model=other).chat != settings.chat


@pytest.mark.parametrize(
    ("extra", "chats"), [((), [False, True]), (("prompt.chat=true",), [True] * 2)]
)
def test_each_job_of_a_sweep_has_its_own_models_choice(extra, chats):
    jobs = plan_of("-m", "model=qwen,llama", *extra).jobs
    assert [job.settings.chat for job in jobs] == chats
