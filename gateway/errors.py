"""The one error family that commands and refusals render."""


class GatepostError(Exception):
    """A failure that its message explains: the cause, then the next step."""
