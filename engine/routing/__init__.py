"""From a command's words to its companion, and to whether an agent's shell catches it."""

from engine.routing.router import Route, is_script, route, route_in, tool_name, usable_routes
from engine.routing.table import FALLBACK

__all__ = ["FALLBACK", "Route", "is_script", "route", "route_in", "tool_name", "usable_routes"]
