"""The one way that text gets to the screen, and the colours that it can have.

Textual reads a plain `str` as markup, and passes escape sequences in a `Text` to the terminal.
`styled` does neither.
"""

from collections.abc import Iterable, Mapping
from typing import Any, Literal

import rich.color
from rich.style import Style
from rich.text import Text
from textual.app import App
from textual.color import Color

from workbench.wording import visible

Role = Literal["plain", "strong", "dim", "faint", "key", "name", "good", "warn", "bad", "struck"]
Part = str | tuple[str, Role]

GOOD, BAD, NOTABLE = "✔", "✖", "▲"
SIGN_ROLES: dict[str, Role] = {"✔": "good", "✖": "bad", "▲": "warn"}
SIGN_ROLES |= {"✂": "warn", "●": "name", "!": "bad", " ": "dim"}  # the other marks of a record
STYLES: dict[str, Style] = {}  # of each role, and of the cursor, a match and the paper


def use_theme(colors: Mapping[str, str]) -> None:
    """Fill STYLES from a theme's CSS variables."""
    background = Color.parse(colors["background"])

    def color(name: str, strength: float = 1) -> rich.color.Color:
        return background.blend(Color.parse(colors[name]), strength).rich_color

    STYLES.update(
        {
            "plain": Style(),
            "strong": Style(bold=True),
            "dim": Style(color=color("foreground", 0.62)),
            "faint": Style(color=color("foreground", 0.3)),
            "key": Style(color=color("accent"), bold=True),
            "name": Style(color=color("primary")),
            "good": Style(color=color("success")),
            "warn": Style(color=color("warning")),
            "bad": Style(color=color("error")),
            "struck": Style(color=color("foreground", 0.55), strike=True),
            "cursor": Style(bgcolor=color("primary", 0.25)),
            "match": Style(reverse=True),
            "paper": Style(color=color("foreground"), bgcolor=color("background")),
        }
    )


def styled(*parts: Part | Text) -> Text:
    text = Text(end="")
    for part in parts:
        if isinstance(part, Text):
            text.append_text(part)
        elif isinstance(part, str):
            text.append(visible(part))
        else:
            text.append(visible(part[0]), STYLES[part[1]])
    return text


def marked(good: bool | None, words: str) -> Text:
    """A judgement. Its sign carries the meaning for those who do not see its colour."""
    sign = {True: GOOD, False: BAD, None: NOTABLE}[good]
    return styled((f"{sign} {words}", SIGN_ROLES[sign]))


def key_hints(pairs: Iterable[tuple[str, str]]) -> Text:
    """As in "enter save   esc cancel"."""
    hints = (styled((key, "key"), (f" {meaning}", "dim")) for key, meaning in pairs)
    return Text("   ", end="").join(hints)


def tell(app: App[Any], message: str, good: bool = True) -> None:
    app.clear_notifications()  # a stack of them would cover a small screen
    app.notify(visible(message), severity="information" if good else "warning", markup=False)
