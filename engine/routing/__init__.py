"""Chooses the companion for a command line, by its leading words."""

from engine.routing.router import Route, route

__all__ = ["Route", "route"]
