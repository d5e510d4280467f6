"""Make a folder read-only in a way that also holds for root."""

import ctypes
import os
import sys
from contextlib import contextmanager, nullcontext

import pytest

# Linux's CAP_DAC_OVERRIDE, CAP_DAC_READ_SEARCH and CAP_FOWNER.
_OVERRIDES = 0b1110
_VERSION = 0x20080522


@contextmanager
def _without_privilege():
    """Put aside this thread's right to ignore permissions, and take it back afterwards."""
    libc = ctypes.CDLL(None)
    header, sets = (ctypes.c_uint32 * 2)(_VERSION, 0), (ctypes.c_uint32 * 6)()
    assert libc.capget(header, sets) == 0
    effective = sets[0]
    sets[0] &= ~_OVERRIDES
    assert libc.capset(header, sets) == 0
    try:
        yield
    finally:
        sets[0] = effective
        libc.capset(header, sets)


@contextmanager
def read_only(folder):
    """Nothing in the folder can be written during the block."""
    modes = {path: path.stat().st_mode for path in [folder, *folder.rglob("*")]}
    for path, mode in modes.items():
        path.chmod(mode & ~0o222)
    try:
        with (
            _without_privilege() if sys.platform == "linux" and not os.geteuid() else nullcontext()
        ):
            with pytest.raises(PermissionError):
                (folder / "trial").touch()
            yield
    finally:
        for path, mode in modes.items():
            path.chmod(mode)
