"""From a command's words to its companion, and to whether an agent's shell catches it."""

from engine.routing.router import Route, route, route_in, usable_routes
from engine.routing.table import FALLBACK

__all__ = ["FALLBACK", "Route", "route", "route_in", "usable_routes"]
