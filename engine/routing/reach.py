"""Which commands the routes reach, for deciding which of an agent's rules bear on them."""

from collections.abc import Sequence

from engine.project import Routes
from engine.routing.launchers import LAUNCHERS, tool_name
from engine.routing.router import route
from engine.routing.table import BUILT_IN_ROUTES, NOISY_COMMANDS


def routed_tools(routes: Routes) -> set[str]:
    """The plain name of each program with which a routed command can start."""
    keys = (*routes, *BUILT_IN_ROUTES, *NOISY_COMMANDS, *map(str.split, LAUNCHERS))
    return {tool_name(key[0]) for key in keys}


def can_become_routed(start: Sequence[str], routes: Routes) -> bool:
    """Whether some routed command starts with these words, as `cargo` and `uv run` do."""
    keys = (*routes, *BUILT_IN_ROUTES, *NOISY_COMMANDS)
    endings = {key[cut:] for key in keys for cut in range(1, len(key) + 1)}
    endings |= {(*rest, "pytest") for rest in ((), ("-m",), ("run",), ("--",), ("exec", "--"))}
    return bool(start) and any(route((*start, *ending), routes).routed for ending in endings)
