"""The debugger's screen, with its panes, bars and dialogs."""

from workbench.screens.inspector.screen import Inspector, inspect_from

__all__ = ["Inspector", "inspect_from"]
