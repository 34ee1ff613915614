"""Counts the lines of real source code that redaction changes, although they hold no secret.

It reads the standard library, less its tests, and some packages that the project depends on, and
redacts each line that mentions a token, a key or a password. Exits 1 if too many change.
"""

import re
import sys
import sysconfig
from importlib.util import find_spec
from pathlib import Path

from engine.redaction.secrets import Redactor

PACKAGES = ("_pytest", "jmespath", "markdown_it", "mypy", "pygments", "rich", "textual")
LEFT_OUT = {"test", "tests", "idle_test", "site-packages"}
MOST_CHANGED = 20


def source_files():
    folders = [find_spec(name).submodule_search_locations[0] for name in PACKAGES]
    for folder in map(Path, [sysconfig.get_path("stdlib"), *folders]):
        for file in sorted(folder.rglob("*.py")):
            if LEFT_OUT.isdisjoint(file.relative_to(folder).parts):
                yield file


def main():
    mentions = changed = 0
    for file in source_files():
        for line in file.read_text(encoding="utf-8", errors="replace").split("\n"):
            if re.search("(?i)token|key|passw", line):
                mentions += 1
                if (clean := Redactor().clean(line)) != line:
                    changed += 1
                    print(f"{file.name}: {line.strip():.100}\n    {clean.strip():.100}")
    print(f"{changed} of {mentions:,} lines that mention a token, key or password were changed.")
    return changed > MOST_CHANGED


if __name__ == "__main__":
    sys.exit(main())
