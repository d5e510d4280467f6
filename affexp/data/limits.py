"""Limits on input, far above real use, so that a wrong file is refused quickly."""

from rich.filesize import decimal

from affexp.errors import AffexpError

TABLE_BYTES = 1_000_000_000
ROWS = 5_000_000
TEXT_CHARACTERS = 100_000
LABEL_CHARACTERS = 200
CLASSES = 200


def check_rows(source: str, count: int) -> None:
    if count > ROWS:
        raise AffexpError(
            f"{source} has {count:,} rows, and the limit is {ROWS:,}. Use a part of it."
        )


def check_bytes(source: str, size: int) -> None:
    if size > TABLE_BYTES:
        raise AffexpError(
            f"{source} holds {decimal(size, precision=2)}, and the limit is "
            f"{decimal(TABLE_BYTES)}. Use a part of it."
        )
