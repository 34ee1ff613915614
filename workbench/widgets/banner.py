"""A few lines of text that are repainted only when they change."""

from rich.text import Text
from textual.widget import Widget

from workbench.session.session import Session
from workbench.widgets.styler import Styler


class Banner(Widget):
    ALLOW_SELECT = False

    def __init__(self, session: Session) -> None:
        super().__init__()
        self.session = session
        self._text = Text()

    def write(self, styler: Styler) -> Text:
        raise NotImplementedError

    def redraw(self) -> None:
        if (text := self.write(Styler.of(self.app))) != self._text:
            self._text = text
            self.refresh()

    def render(self) -> Text:
        return self._text

    def on_resize(self) -> None:
        self.redraw()
