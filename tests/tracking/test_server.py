"""Against real MLflow servers on loopback."""

from affexp.cli.commands.log import log_folders
from affexp.cli.sweep.job import run
from tests.support.commands import (
    Command,
    client_of,
    features,
    metrics_of,
    run_here,
    runs_in,
    serving,
    statuses,
    stop,
    with_empty_store,
)

PASSWORD, TOKEN = "hunter2", "hf_0123456789"


def test_a_server_gets_the_same_results_and_no_secret_and_may_drop(here, monkeypatch, capsys):
    arguments = ["-m", "seed=0,1", *features(here)]
    assert run_here(*arguments) == 0
    expected = metrics_of(here)
    assert len(expected) == 2 and expected[0] != expected[1]
    host, node, later = with_empty_store(here / "host"), here / "node", here / "later"
    node.mkdir()
    monkeypatch.setenv("MLFLOW_HTTP_REQUEST_MAX_RETRIES", "0")

    with serving(host, "server") as (address, server):
        secret_address = address.replace("://", f"://ada:{PASSWORD}@")
        leaks = [f"steering.scorer={secret_address}", "steering.scorer_label=${oc.env:HF_TOKEN}"]
        command = Command(
            node,
            *arguments,
            *leaks,
            AFFEXP_CACHE=here / "node-cache",
            MLFLOW_TRACKING_URI=secret_address,
            HF_TOKEN=TOKEN,
        )
        assert command.wait() == 0, command.output
        assert f"\n{address}/#/experiments/" in command.output
        assert PASSWORD not in command.output
        assert metrics_of(node) == expected
        assert statuses(address) == ["FINISHED"] * 3
        child = runs_in(address)[1]
        assert child.data.metrics.items() >= expected[0][0].items()
        assert child.data.params["steering.scorer_label"] == "***"
        artifacts = client_of(address).list_artifacts(child.info.run_id)
        assert "report.html" in {artifact.path for artifact in artifacts}
        assert not (node / "mlflow.db").exists()
        for path in [*node.rglob("*"), *host.rglob("*")]:
            content = path.read_bytes() if path.is_file() else b""
            assert PASSWORD.encode() not in content and TOKEN.encode() not in content, path

        monkeypatch.chdir(with_empty_store(later))
        with monkeypatch.context() as patch:
            patch.setenv("MLFLOW_TRACKING_URI", secret_address)
            patch.setenv("AFFEXP_CACHE", str(here / "later-cache"))
            patch.setattr("affexp.cli.sweep.job.run", lambda study: stop(server) or run(study))
            assert run_here(*arguments) == 0

    message = capsys.readouterr().err
    assert message.count("python -m affexp.log runs=") == 1
    assert PASSWORD not in message
    assert metrics_of(later) == expected
    monkeypatch.setenv("MLFLOW_TRACKING_URI", f"sqlite:///{host}/mlflow.db")
    for name in ("log_artifact", "list_artifacts"):
        monkeypatch.setattr(f"mlflow.MlflowClient.{name}", lambda *_: [])
    assert statuses(host)[3:] == ["RUNNING"] * 2
    log_folders(str(later / "multirun"))
    assert statuses(host) == ["FINISHED"] * 6
    assert runs_in(host)[-1].data.metrics.items() >= expected[1][0].items()
