"""Arrays in an .npz file, read a slice at a time, since the file may be larger than memory."""

import math
import struct
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from typing import IO

import numpy as np

from affexp.data.cells import listing
from affexp.data.files import File
from affexp.errors import AffexpError

# A compressed array in Fortran order has no slices to seek to, so it is held whole.
HELD_BYTES = 2_000_000_000


class StoredArray:
    """One array of an .npz file. Only its header is read until it is indexed."""

    def __init__(self, file: File, member: zipfile.ZipInfo, stream: IO[bytes]) -> None:
        self._file, self._member = file, member
        self._name = name = member.filename.removesuffix(".npy")
        read_header = (
            np.lib.format.read_array_header_1_0
            if np.lib.format.read_magic(stream) == (1, 0)
            else np.lib.format.read_array_header_2_0
        )
        self.shape, self._fortran, self.dtype = read_header(stream)
        self._start = stream.tell()
        if self.dtype.hasobject:
            raise AffexpError(
                f"{file.path}: `{name}` holds Python objects, which are stored as a pickle and are "
                "not loaded. Save strings as np.asarray(values, dtype=str), and numbers as "
                "np.asarray(values, dtype=np.float32)."
            )

    def whole(self) -> np.ndarray:
        with self._reading(), np.load(self._file.path) as arrays:
            return arrays[self._name]

    def __getitem__(self, index: int) -> np.ndarray:
        """One entry of the first axis."""
        with self._reading():
            if self._member.compress_type == zipfile.ZIP_STORED:
                return self._mapped()[index]
            if self._fortran:
                return self._held[index]
            size = math.prod(self.shape[1:]) * self.dtype.itemsize
            self._stream.seek(self._start + index * size)
            return np.frombuffer(self._stream.read(size), self.dtype).reshape(self.shape[1:])

    def _mapped(self) -> np.ndarray:
        # A zip member follows a 30-byte header that ends in the lengths of two more fields.
        with self._file.path.open("rb") as stream:
            stream.seek(self._member.header_offset + 26)
            offset = sum(struct.unpack("<HH", stream.read(4))) + stream.tell() + self._start
            return np.memmap(
                stream, self.dtype, "r", offset, self.shape, "F" if self._fortran else "C"
            )

    @cached_property
    def _stream(self) -> IO[bytes]:
        """The unpacked bytes. They stay open, so that reading in rising order unpacks once."""
        with zipfile.ZipFile(self._file.path) as archive:
            return archive.open(self._member)

    @cached_property
    def _held(self) -> np.ndarray:
        if self._member.file_size > HELD_BYTES:
            raise AffexpError(
                f"{self._file.path}: `{self._name}` is compressed in Fortran order, so it cannot "
                f"be read in parts. Save np.ascontiguousarray({self._name}) with np.savez."
            )
        return self.whole()

    @contextmanager
    def _reading(self) -> Iterator[None]:
        if File.at(self._file.path) != self._file:
            raise AffexpError(f"{self._file.path} changed while it was in use. Run again.")
        with _intact(self._file):
            yield


def open_arrays(
    file: File, required: tuple[str, ...], optional: tuple[str, ...] = ()
) -> dict[str, StoredArray]:
    """The `required` arrays of the file, and those of the `optional` ones that it has."""
    with _intact(file), zipfile.ZipFile(file.path) as archive:
        members = {member.filename.removesuffix(".npy"): member for member in archive.infolist()}
        if missing := [name for name in required if name not in members]:
            raise AffexpError(
                f"{file.path} lacks {listing(missing)}; it holds "
                f"{listing(members, None) or 'nothing'}. "
                f"Write it with np.savez(path, {', '.join(f'{name}=…' for name in required)})."
            )
        arrays = {}
        for name in members.keys() & {*required, *optional}:
            with archive.open(members[name]) as stream:
                arrays[name] = StoredArray(file, members[name], stream)
        return arrays


@contextmanager
def _intact(file: File) -> Iterator[None]:
    try:
        yield
    except (zipfile.BadZipFile, zlib.error, EOFError, ValueError) as error:
        raise AffexpError(
            f"{file.path} is not a whole .npz file ({error}). Write it with np.savez."
        ) from None
