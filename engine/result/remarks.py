"""What a companion says of its own run, beside its data. Any thread may add to it."""

from threading import Lock

from engine.result import codes

_MOST_NOTES = 16
_adding = Lock()  # not an attribute, since the debugger pickles Remarks


class Remarks:
    def __init__(self) -> None:
        self.unrecognized_count = 0
        self.first_unrecognized = ""
        self.notes: dict[str, None] = {}
        self.command_failure: str | None = None
        # The lines that the debugger asks about, less those that `ignore` has been given.
        self.unsettled: set[str] | None = None
        # Text for people that has not been passed on yet. None while nobody wants it.
        self.for_people: list[str] | None = None

    def unrecognized(self, what: object) -> None:
        text = what.decode("utf-8", "surrogateescape") if isinstance(what, bytes) else str(what)
        with _adding:
            if not self.unrecognized_count:
                self.first_unrecognized = text
            self.unrecognized_count += 1

    def note(self, reason: str) -> None:
        fits = len(self.notes) < _MOST_NOTES or reason in self.notes
        self.notes[str(reason) if fits else codes.FIELD_LIMIT] = None

    def command_failed(self, why: object) -> None:
        if self.command_failure is None:
            self.command_failure = str(why)
