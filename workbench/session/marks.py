"""Says of a record near the cursor what became of it, and which companion read it."""

from engine.debugger.origins import ItemPlace
from engine.debugger.timeline import RecordRow
from engine.routing import FALLBACK
from workbench.session.sent_items import Mark, Marking
from workbench.session.session import Session

_PREFIX_REACH = 200  # characters; a timestamp may stand before a prefix


def item_of(session: Session, position: int) -> ItemPlace | None:
    """The item, in the envelope on view, that the record is a part of."""
    listing, quotations = session.navigation.listing, session.envelope.quotations
    if not session.shows_whole_run:
        return None
    if not quotations:
        return listing.items.get(position)
    has_prefixes = any(each.prefix for each in session.readers)
    are_all_lines = session.companion == FALLBACK or not has_prefixes
    return quotations.items_of(listing.rows, are_all_lines).get(position)


def marking_of(session: Session, row: RecordRow) -> Marking:
    """Only the selected record is sure to have words."""
    readout, envelope, sent = session.readout, session.envelope, session.envelope.sent_items
    if suspect := session.navigation.listing.suspects.get(row.position):
        return Marking(Mark.SUSPECT, suspect.what)
    if row.is_problem:
        return Marking(Mark.SUSPECT)
    if envelope.fitted and envelope.fitted.is_whole_output:
        return Marking(Mark.SENT, "sent")
    if sent and (item := item_of(session, row.position)):
        return sent.marking_of(item, row.record.plain)
    if envelope.quotations:
        is_read = row.changed and session.companion != FALLBACK
        return Marking(Mark.UNUSED, "read, but not quoted" if is_read else "not sent")
    if not row.given:
        return Marking(Mark.UNUSED, "not given to a hook" if readout.streaming else "in no item")
    if sent and readout.effect and readout.cursor == row.position and session.shows_whole_run:
        return sent.marking_from(readout.effect)
    return Marking(Mark.USED if row.changed else Mark.UNUSED)


def reader_names(session: Session) -> list[str]:
    """Of the companions that read the output for the answer, where none is being debugged."""
    readers = session.readers if session.companion == FALLBACK else ()
    return list(dict.fromkeys(each.name for each in readers))


def reader_of(session: Session, row: RecordRow) -> str:
    """Where the lines of several companions overlap, the one with the fewest."""
    start = row.record.plain[:_PREFIX_REACH]
    for reader in sorted(session.readers, key=lambda each: (not each.prefix, len(each.lines))):
        if reader.prefix.rstrip() in start if reader.prefix else row.position in reader.lines:
            return reader.name
    return FALLBACK
