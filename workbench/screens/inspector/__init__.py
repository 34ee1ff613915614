"""The debugger's screen, with its panes, bars and dialogs."""

from workbench.screens.inspector.screen import Inspector

__all__ = ["Inspector"]
