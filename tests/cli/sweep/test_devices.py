import pytest

from affexp.cli.sweep.devices import Machine, default_workers, visible_gpus


@pytest.mark.parametrize(
    ("gpus", "workers", "shares"),
    [
        ("0123", 4, ["0", "1", "2", "3"]),
        ("4567", 2, ["4,6", "5,7"]),
        ("012", 2, ["0,2", "1"]),
        ("01", 4, ["0", "1", "0", "1"]),
        ("", 2, [None, None]),
    ],
)
def test_gpus_are_shared_out(gpus, workers, shares, tmp_path):
    machine = Machine(tuple(gpus), workers, tmp_path)
    seen = [machine.environment(slot).get("CUDA_VISIBLE_DEVICES") for slot in range(workers)]
    assert seen == shares


def test_a_slot_is_held_until_its_process_lets_go(tmp_path):
    machine = Machine(("0", "1", "2"), 3, tmp_path)
    taken = [machine.take_slot() for _ in range(3)]
    assert [slot for slot, _ in taken] == [0, 1, 2]
    taken[1][1].release()
    assert machine.take_slot()[0] == 1


@pytest.mark.parametrize(("granted", "workers"), [("1", 1), ("8", 2)])
def test_no_more_jobs_start_than_there_are_cores(granted, workers, monkeypatch):
    monkeypatch.setattr("torch.cuda.device_count", lambda: 0)
    monkeypatch.setattr("joblib.cpu_count", lambda: 16)
    monkeypatch.setenv("SLURM_CPUS_PER_TASK", granted)
    assert default_workers() == workers


def test_only_the_users_gpus_are_handed_out(monkeypatch):
    monkeypatch.setattr("torch.cuda.device_count", lambda: 2)
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "5,GPU-abc")
    assert visible_gpus() == ("5", "GPU-abc")
