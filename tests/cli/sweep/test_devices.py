import pytest

from affexp.cli.sweep.devices import Machine, visible_gpus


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


def test_cores_are_divided_unless_the_user_has_chosen(tmp_path, monkeypatch):
    monkeypatch.setattr("os.cpu_count", lambda: 16)
    monkeypatch.delenv("OMP_NUM_THREADS", raising=False)
    assert Machine((), 3, tmp_path).environment(0) == {"OMP_NUM_THREADS": "5"}
    monkeypatch.setenv("OMP_NUM_THREADS", "2")
    assert Machine((), 3, tmp_path).environment(0) == {"OMP_NUM_THREADS": "2"}


def test_only_the_users_gpus_are_handed_out(monkeypatch):
    monkeypatch.setattr("torch.cuda.device_count", lambda: 2)
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "5,GPU-abc")
    assert visible_gpus() == ("5", "GPU-abc")
