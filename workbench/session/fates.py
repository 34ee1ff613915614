"""Puts together, from all that a session knows, what became of a record."""

from engine.debugger.origins import ItemPlace
from workbench.session.sent_items import Fate
from workbench.session.session import Session


def item_of(session: Session, position: int) -> ItemPlace | None:
    return session.navigation.listing.items.get(position) if session.shows_whole_run else None


def item_fate(session: Session, position: int) -> Fate | None:
    """Of the item that the record is a part of, if it is."""
    item, sent = item_of(session, position), session.fitting.sent_items
    return sent.fate_of(item) if item and sent else None


def selected_fate(session: Session) -> Fate | None:
    """None while it is not known."""
    navigation, readout, sent = session.navigation, session.readout, session.fitting.sent_items
    if not (readout and (row := navigation.row)):
        return None
    if row.raised:
        return Fate("problem", "the hook raised, or never returned")
    if spot := navigation.blind_spots_here.get(row.position):
        if spot.in_error:
            return Fate("problem", f"{spot.how}; only the Error quotes it")
        return Fate("blind spot", f"blind spot: {spot.how}")
    if row.unrecognized:
        return Fate("problem", "unrecognized, which fails the run")
    if fate := item_fate(session, row.position):
        return fate
    if not row.given:
        return Fate("other", "not given to a hook" if readout.streaming else "in no item")
    is_known = readout.cursor == row.position and session.shows_whole_run
    return sent.fate_from(readout.effect) if is_known and sent and readout.effect else None
