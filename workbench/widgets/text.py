"""The one way that text gets to the screen, and the colours that it can have.

Textual reads a plain `str` as markup, and passes escape sequences in a `Text` to the terminal.
`Styler.text` does neither.
"""

from typing import Any, Literal

from rich.style import Style
from rich.text import Text
from textual.app import App
from textual.color import Color

from workbench.wording import visible

Role = Literal[
    "plain",
    "strong",
    "dim",
    "faint",
    "key",
    "name",
    "good",
    "warn",
    "bad",
    "struck",
    "cursor",
    "match",
]
Part = str | tuple[str, Role] | Text

GOOD, BAD, NOTABLE = "✔", "✖", "▲"


class Styler:
    _by_theme: dict[str, "Styler"] = {}

    def __init__(self, app: App[Any]) -> None:
        colors = app.get_css_variables()
        background, foreground = (
            Color.parse(colors["background"]),
            Color.parse(colors["foreground"]),
        )

        def color(name: str, **attributes: Any) -> Style:
            return Style(color=Color.parse(colors[name]).rich_color, **attributes)

        def faded(share: float, **attributes: Any) -> Style:
            return Style(color=background.blend(foreground, share).rich_color, **attributes)

        cursor = background.blend(Color.parse(colors["primary"]), 0.25).rich_color
        self.paper = Style(color=foreground.rich_color, bgcolor=background.rich_color)
        self.styles: dict[Role, Style] = {
            "plain": Style(),
            "strong": Style(bold=True),
            "dim": faded(0.62),
            "faint": faded(0.3),
            "key": color("accent", bold=True),
            "name": color("primary"),
            "good": color("success"),
            "warn": color("warning"),
            "bad": color("error"),
            "struck": faded(0.55, strike=True),
            "cursor": Style(bgcolor=cursor),
            "match": Style(reverse=True),
        }

    @classmethod
    def of(cls, app: App[Any]) -> "Styler":
        if app.theme not in cls._by_theme:
            cls._by_theme[app.theme] = cls(app)
        return cls._by_theme[app.theme]

    def text(self, *parts: Part) -> Text:
        text = Text(end="")
        for part in parts:
            if isinstance(part, Text):
                text.append_text(part)
            else:
                words, role = (part, None) if isinstance(part, str) else part
                text.append(visible(words), role and self.styles[role])
        return text

    def mark(self, good: bool | None, words: str) -> Text:
        """A judgement. Its sign carries the meaning for those who do not see its colour."""
        if good is None:
            return self.text((f"{NOTABLE} {words}", "warn"))
        return self.text((f"{GOOD} {words}", "good") if good else (f"{BAD} {words}", "bad"))

    def keys(self, *pairs: tuple[str, str]) -> Text:
        """As in "enter save   esc cancel"."""
        hints = (self.text((key, "key"), (f" {meaning}", "dim")) for key, meaning in pairs)
        return Text("   ", end="").join(hints)


def tell(app: App[Any], message: str, good: bool = True) -> None:
    severity: Literal["information", "warning"] = "information" if good else "warning"
    app.clear_notifications()  # a stack of them would cover a small screen
    app.notify(visible(message), severity=severity, markup=False)
