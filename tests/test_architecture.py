import ast
import re
from collections import Counter
from graphlib import TopologicalSorter

import engine
from tests.support import ROOT


def module_name(path):
    return ".".join(path.relative_to(ROOT).with_suffix("").parts).removesuffix(".__init__")


FILES = {
    module_name(path): path
    for top in ("engine", "workbench")
    for path in (ROOT / top).rglob("*.py")
}


def imported_by(path):
    """Imports inside functions count too."""
    for node in ast.walk(ast.parse(path.read_bytes())):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            members = (f"{node.module}.{alias.name}" for alias in node.names)
            yield from (member if member in FILES else node.module for member in members)


IMPORTS = {name: set(imported_by(path)) for name, path in FILES.items()}


def packages_used_by(*prefixes):
    return {
        used.partition(".")[0]
        for name, imports in IMPORTS.items()
        if name.startswith(prefixes)
        for used in imports
    }


def test_no_imports_form_a_cycle():
    order = list(TopologicalSorter(IMPORTS).static_order())
    assert order.index("engine.result.result") < order.index("workbench.app")


# The map lists the engine's folders, and each imports only those before it.
MAP = (ROOT / "docs/architecture.md").read_text(encoding="utf-8")
FOLDERS = re.findall(r"^\| `(\w+)(?:/|\.py)` \|", MAP.partition("In `workbench/`")[0], re.MULTILINE)


def test_a_folder_imports_only_those_before_it():
    def place(module):
        parts = module.split(".")
        below_engine = parts[0] == "engine" and parts[1:] not in ([], ["version"])
        return FOLDERS.index(parts[1]) if below_engine else None

    backwards = [
        (name, used)
        for name, imports in IMPORTS.items()
        for used in imports
        if None not in (place(name), place(used)) and place(used) > place(name)
    ]
    assert backwards == []


def test_no_two_classes_share_a_name():
    """A built-in stands alone, as a user's companion does, and so does a platform's file."""
    names = Counter(
        node.name
        for name, path in FILES.items()
        if not name.startswith(("engine.companions.", "workbench.templates.", "engine.system.win"))
        for node in ast.parse(path.read_bytes()).body
        if isinstance(node, ast.ClassDef)
    )
    assert [name for name, count in names.items() if count > 1] == []


def test_the_engine_knows_no_user_interface():
    assert "orjson" in packages_used_by("engine")
    assert not packages_used_by("engine") & {
        "workbench",
        "textual",
        "rich",
        "watchfiles",
    }


def test_only_screens_and_widgets_know_textual():
    headless = ("workbench.session", "workbench.workers", "workbench.reports", "workbench.cli")
    assert not packages_used_by(*headless, "workbench.agents") & {"textual", "rich"}


def test_built_ins_use_only_the_public_api():
    for name, path in FILES.items():
        if name.startswith("engine.companions."):
            for node in ast.walk(ast.parse(path.read_bytes())):
                if isinstance(node, ast.ImportFrom) and node.module.startswith("engine"):
                    assert node.module == "engine"
                    assert {alias.name for alias in node.names} <= set(engine.__all__)


PLATFORM_CALL = re.compile(
    r"\b(?:sys\.platform|os\.name|import (?:fcntl|select|msvcrt|_winapi|termios|resource|pwd)\b"
    r"|os\.(?:fork|killpg|waitpid|posix_spawn|pipe|pread|pwrite|mkfifo|set_blocking|nice|f?chown)\b"
    r"|os\.path\.relpath"  # on Windows it raises for a path on another drive
    r"|os\.O_(?:NONBLOCK|NOFOLLOW|DIRECTORY)|dir_fd=|start_new_session=|creationflags="
    r"|signal\.(?:pthread_\w+|setitimer|SIG(?:ALRM|CHLD|HUP|KILL|QUIT|BREAK)))"
)


def test_each_platform_has_the_same_public_names():
    def public_names(module):
        source = FILES[f"engine.system.{module}"].read_text("utf-8")
        return set(re.findall(r"(?m)^(?:async def |def |class |(?=\w+ = ))([A-Za-z]\w*)", source))

    assert public_names("posix") == public_names("windows") > {"Fork", "pipe", "TICK_SIGNAL"}


def test_only_the_system_folder_knows_the_platform():
    knowing = {
        name for name, path in FILES.items() if PLATFORM_CALL.search(path.read_text("utf-8"))
    }
    # Neither of these may import the engine: one is a script, and every pytest loads the other.
    assert {name for name in knowing if not name.startswith("engine.system")} == {
        "engine.authoring.report_pipe",
        "workbench.pytest_plugin",
    }
