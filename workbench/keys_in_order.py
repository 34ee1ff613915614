"""Makes keys that arrive in a burst, as they do over a slow link, act in the order they were typed.

Textual sends a letter straight to the focused field, but looks up a binding only once the key has
bubbled back to the app, behind every key that is already waiting. So Backspace would act late, and
the letters after a key that moves the focus would go to the wrong widget.
"""

import asyncio
from collections.abc import Iterable
from contextlib import suppress

from textual.app import App
from textual.dom import DOMNode
from textual.events import Event, Key

_LONGEST_WAIT = 1.0  # seconds; a widget that is removed meanwhile never answers


class KeysInOrder(App[None]):
    async def on_event(self, event: Event) -> None:
        if not isinstance(event, Key) or event.is_forwarded:
            await super().on_event(event)
            return
        if not self.screen_stack:  # it was typed behind the key that quit
            return
        route = (self.focused or self.screen).ancestors_with_self[:-1]  # all but the app
        bound = self.screen.active_bindings.get(event.key)
        if bound and bound.binding.priority:  # these Textual does carry out at once
            await super().on_event(event)
            return
        if not (bound and await self.run_action(bound.binding.action, bound.node)):
            await super().on_event(event)
        await _caught_up(route)
        await _caught_up([self.screen])  # one that the key opened


async def _caught_up(nodes: Iterable[DOMNode]) -> None:
    """Wait until each in turn has handled the messages in its queue."""
    with suppress(TimeoutError):
        async with asyncio.timeout(_LONGEST_WAIT):
            for node in nodes:
                done = asyncio.Event()
                if node.call_later(done.set):
                    await done.wait()
