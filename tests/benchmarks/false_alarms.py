"""Prints the lines that redaction changes in real files, which should hold no secret.

It reads each distinct line that mentions a token, a key or a password, in the files that this
environment and this system have. Name some kinds to read only those. Exits 1 if too many change.
"""

import gettext
import gzip
import json
import re
import sys
import sysconfig
from pathlib import Path

from engine.redaction.secrets import Redactor

MENTION = re.compile("(?i)token|key|passw|secret|credential")
LEFT_OUT = {"test", "tests", "idle_test", "testdata"}  # these hold made-up secrets
MOST_CHANGED = 0.01
PACKAGES = [Path(sys.prefix, "node_modules"), Path(sysconfig.get_path("purelib"))]
DOCUMENTS = [*PACKAGES, Path("/usr/share/doc"), Path("/usr/lib/node_modules")]


def files(folders, *patterns):
    for folder in folders:
        for file in sorted(file for pattern in patterns for file in folder.rglob(pattern)):
            if file.is_file() and LEFT_OUT.isdisjoint(file.relative_to(folder).parts):
                yield file


def lines(folders, *patterns):
    for file in files(folders, *patterns):
        data = gzip.decompress(file.read_bytes()) if file.suffix == ".gz" else file.read_bytes()
        yield from data.decode("utf-8", "replace").split("\n")


def catalogues():
    """Each message of the system's programs, with a translation."""
    for file in files([Path("/usr/share/locale")], "*.mo"):
        with file.open("rb") as opened:
            try:
                pairs = gettext.GNUTranslations(opened)._catalog.items()
            except (OSError, ValueError, LookupError):
                continue
        yield from (pair for pair in pairs if isinstance(pair[0], str) and MENTION.search(pair[0]))


def messages():
    for message, _ in catalogues():
        yield from re.sub(r"%[\d$.*l]*[sm]", "no such file", message).split("\n")


def translations():
    """As a web application's file of them would have each: under the message's first words."""
    for message, translation in catalogues():
        key = "_".join(re.findall("[a-z]+", message.lower())[:4])
        yield f'  "{key}": {json.dumps(translation, ensure_ascii=False)},'


KINDS = {
    "Python": lambda: lines([Path(sysconfig.get_path("stdlib")), PACKAGES[1]], "*.py"),
    "JavaScript": lambda: lines(PACKAGES[:1], "*.js", "*.mjs", "*.cjs", "*.ts"),
    "C and C++": lambda: lines([Path("/usr/include")], "*.h"),
    "prose": lambda: lines(DOCUMENTS, "*.md", "*.rst", "README*", "changelog.gz", "NEWS.gz"),
    "HTML": lambda: lines(DOCUMENTS, "*.html"),
    "messages": messages,
    "translations": translations,
}


def main(names):
    shares = []
    for kind in names or KINDS:
        mentions = dict.fromkeys(filter(MENTION.search, KINDS[kind]()))
        changed = 0
        for line in mentions:
            redactor = Redactor()
            if "[REDACTED]" in (clean := redactor.clean(line)) and redactor.count:
                changed += 1
                start = max(clean.index("[REDACTED]") - 60, 0)
                print(f"    {line[start : start + 110].strip()}")
        print(f"{kind}: {changed} of {len(mentions):,} lines were changed.", flush=True)
        shares.append(changed / max(len(mentions), 1))
    return max(shares) > MOST_CHANGED


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
