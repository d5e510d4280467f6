"""The small commands that take `key=value` arguments."""
