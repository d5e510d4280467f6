"""The two ways in which a run stops short without being a bug."""


class AffexpError(Exception):
    """Something the user can fix. The message names the cause and the remedy."""


class Undefined(AffexpError):
    """The data cannot support a result. The message says why, and which setting would help."""
