"""What the companion has printed."""

from workbench.widgets.pane import Pane, PaneLine
from workbench.widgets.viewport import set_titles

_MOST_LINES = 500


class LogPane(Pane):
    """It appears with the first thing printed, unless the author has hidden or shown it."""

    def __init__(self) -> None:
        super().__init__()
        self.wanted: bool | None = None
        self._log: str | None = None

    def show_log(self, log: str) -> None:
        self.display = bool(log) if self.wanted is None else self.wanted
        set_titles(self, ["Log"], ["l hide"])
        if log != self._log:
            self._log = log
            lines = log.removesuffix("\n").split("\n")[-_MOST_LINES:]
            empty = [
                PaneLine([("What the companion prints appears here. Press e to edit it.", "dim")])
            ]
            self.show([PaneLine([line[:2000]]) for line in lines] if log else empty)

    def resized(self) -> None:
        super().resized()
        self.scroll_to_row(self.length)  # the newest line stays in view
