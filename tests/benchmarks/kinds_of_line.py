"""The CPU time of `exec`, with keeping on, for 10 MB of each kind of line, against ordinary lines.

Name some kinds to measure only those. Exits 1 if one takes more than five times as long.
"""

import base64
import hashlib
import json
import re
import sys
import sysconfig
import tempfile
from contextlib import chdir
from functools import cache
from pathlib import Path

from tests.benchmarks.measuring import ENVIRONMENT, WORKBENCH, Command, bare_loop, compare, report

SIZE = 10_000_000
MOST = 5


def scrambled(number, length=20):
    digest = hashlib.sha512(str(number).encode()).digest()
    return base64.b64encode(digest, b"xZ").decode()[:length]


def word(number):
    """One of some 290,000 that can be spoken."""
    syllables = [first + last for first in "bdfgklmnprt" for last in "aeiouy"]
    return "".join(syllables[number // 66**place % 66] for place in range(3))


def ordinary(n):
    """A build's progress, with a warning now and then that is no known tool's."""
    step = f"Compiling module_{n % 97}/file_{n % 1009}.c in {n % 89} ms with two includes"
    return f"[{n}/200000] {'WARNING: slow: ' * (n % 1000 == 1)}{step}\n"


def diagnostic(n):
    level = "error" if n % 1000 == 1 else "warning" if n % 10 == 0 else "note"
    place = f"src/module_{n % 97}/file_{n % 1009}.c:{n % 9973}"
    return f"{place}: {level}: compiled in {n % 89} ms with two includes\n"


def mention(n):
    return [
        f"src/{word(n)}.py:{n}:        token = self.next_token(key, {word(n + 1)})\n",
        f"INFO refreshed the token of {word(n)}, cache key=user:{n} tokens={n % 4096}\n",
        f"WARN {word(n)}: cannot refresh access token: connection refused\n",
        f"tests/test_{word(n)}.py::test_api_key_and_password[{n}] PASSED\n",
    ][n % 4]


def secret(n):
    return [
        f"INFO {word(n)} connects with DB_PASSWORD={scrambled(n)} to port {n % 9973}\n",
        f"INFO {word(n)} opens postgres://app:{scrambled(n)}@db.example.invalid/shop\n",
        f"INFO {word(n)} sends Authorization: Bearer {scrambled(n, 32)} upstream\n",
        f"INFO {word(n)} pushes to the remote with gh" + f"p_{scrambled(n, 36)}\n",
    ][n % 4]


def event(n, **fields):
    return json.dumps({"id": scrambled(n, 8), "path": f"/{word(n)}/{n}", **fields}) + "\n"


def manifest(n):
    return (
        f"      - name: {word(n)}\n        image: example.invalid/{word(n)}:1.{n}\n        env:\n"
        f"        - name: DB_PASSWORD\n          value: {scrambled(n)}\n"
    )


def minified(n):
    return (
        f'function {word(n)}(e,t){{var n=e.token,r={{key:t,password:e.{word(n + 7)}}};return"a"'
        f'===n.type?t.get("{word(n + 3)}",r):Object.keys(r).map(function(e){{return e+{n}}})}}'
    )


def field(n):
    state = ["expired", "[hidden]", "***"][n % 3]
    return f"ts={n} level=info user={word(n)} auth=ok token={state} cache_key={word(n * 3)}\n"


@cache
def library():
    """The places and lines of Python's own library."""
    folder = Path(sysconfig.get_path("stdlib"))
    files = sorted(path for path in folder.rglob("*.py") if "site-packages" not in path.parts)
    return [
        (f"{path.relative_to(folder)}:{number}:", line + "\n")
        for path in files
        for number, line in enumerate(path.read_text(errors="replace").split("\n"), 1)
    ]


@cache
def search():
    mentions = re.compile("(?i)token|key|passw|secret|auth").search
    return [place + line for place, line in library() if mentions(line)]


KINDS = {
    "a compiler's diagnostics": diagnostic,
    "JSON with an auth field": lambda n: event(n, auth="ok", ms=n % 89),
    "JSON with a secret": lambda n: event(n, token=scrambled(n), msg='said "hi"\n'),
    "tokens and keys mentioned": mention,
    "fields of a log named auth and token": field,
    "source code": lambda n: library()[n % len(library())][1],
    "a search of source code for tokens and keys": lambda n: search()[n % len(search())],
    "a secret in each line": secret,
    "manifests with secrets": manifest,
    "minified JavaScript": minified,
    "coloured lines": lambda n: f"\x1b[1;32m   Compiling\x1b[0m {word(n)} v1.{n}.0 (crates/x)\n",
    "distinct errors in a log": lambda n: f"ERROR {word(n)} has no member {word(n * 7)} in it\n",
    "distinct errors of a compiler": lambda n: (
        f"src/{word(n)}.c:{n}: error: no member {word(n * 7)} in it\n"
    ),
}


def command(line):
    with open(name := f"{id(line)}.txt", "w") as file:
        number = size = 0
        while size < SIZE:
            size += file.write(line(number := number + 1))
    return Command([WORKBENCH, "exec", "--", "sh", "-c", f"cat {name}; exit 1"], status=1)


def main(names):
    baseline, met = command(ordinary), []
    times = compare(baseline, bare_loop("sh", "-c", baseline.words[-1].partition(";")[0]), pairs=5)
    report("ordinary lines, against a bare loop", times.ratio, detail=str(times))
    for name in [name for name in KINDS if not names or any(each in name for each in names)]:
        times = compare(command(KINDS[name]), baseline, pairs=3)
        met.append(report(name, times.ratio, most=MOST, detail=str(times)))
    return not all(met)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary, chdir(temporary):
        ENVIRONMENT["WORKBENCH_HOME"] = temporary
        sys.exit(main(sys.argv[1:]))
