"""The engine's exceptions. Each message names the cause and, where there is one, the next step."""


class Unsupported(Exception):
    """Raised by a companion that cannot give a true answer for these native arguments."""


class InvalidRequest(ValueError):
    """The caller asked for something that does not exist or is out of range."""


class FixtureError(Exception):
    """A fixture cannot be read, replayed or written."""
