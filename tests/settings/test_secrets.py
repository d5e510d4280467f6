import pytest

from affexp.settings.secrets import redact, redact_argument


@pytest.mark.parametrize(
    ("text", "masked"),
    [
        ("http://ada:hunter2@127.0.0.1:5000/api", "http://***@127.0.0.1:5000/api"),
        ("postgresql://ada:a/b@c@db/runs failed", "postgresql://***@db/runs failed"),
        ("https://hunter2@hub/x", "https://***@hub/x"),
        ("no file /home/https:/ada:hunter2@hub/x", "no file /home/https:/***@hub/x"),
        ("no file /home/https:/hunter2@hub/x", "no file /home/https:/***@hub/x"),
        (r"key=s3\://ada\:hunter2@hub/x", r"key=s3\://***@hub/x"),
        ("[ftp://a:b@one/x,ftp://a:c@two/y]", "[ftp://***@one/x,ftp://***@two/y]"),
        ("https://hub/x?v=1&access_token=hunter2&y=2", "https://hub/x?v=1&access_token=***&y=2"),
        ("sent hf_0123456789 to it", "sent *** to it"),
        ("read '+hydra.job.env_set.PAT=abc'.", "read '+hydra.job.env_set.PAT=***'."),
        ("https://hub/x, ada@hub, disabled", None),
        ("http://hub:80/model@main C:/a:b@c", None),
    ],
)
def test_secrets_are_masked_and_other_text_is_not(text, masked, monkeypatch):
    monkeypatch.setenv("HF_TOKEN", "hf_0123456789")
    monkeypatch.setenv("TOKENIZERS_PARALLELISM", "disabled")
    assert redact({"key": [text, (text, 3)]}) == {"key": [masked or text, (masked or text, 3)]}


@pytest.mark.parametrize(
    ("name", "value", "is_secret"),
    [
        ("CACHE_KEY", "goemotions", False),
        ("CACHE_KEY", "corpus-2027", False),
        ("DB_PASSWORD", "goemotions", False),
        ("MY_TOKEN", "smollm2-135m", False),
        ("MY_SECRET", "bfloat16", False),
        ("COLUMN_KEY", "writer_name", False),
        ("OPENAI_KEY", "sk-0123456789", True),
        ("WANDB_API_KEY", "abcdefghij", True),
        ("DB_PASSWORD", "correcthorse", True),
    ],
)
def test_only_a_credential_in_the_environment_is_masked(name, value, is_secret, monkeypatch):
    monkeypatch.setenv(name, value)
    assert redact(value) == ("***" if is_secret else value)


@pytest.mark.parametrize(
    "argument",
    [
        "+hydra.job.env_set.HF_TOKEN=a hunter2",
        "++hydra.job.env_set={A:1,PAT:hunter2}",
        "hydra.launcher.setup=['export HF_TOKEN=hunter2']",
        "+hydra.callbacks.chat.api_key=hunter2",
    ],
)
def test_hydras_arguments_are_recorded_without_their_credentials(argument):
    assert redact_argument(argument).startswith(argument.partition("=")[0])
    assert "hunter2" not in redact_argument(argument)


def test_a_prompt_may_speak_of_keys():
    assert redact_argument("prompt.cue=Answer key: joy") == "prompt.cue=Answer key: joy"
