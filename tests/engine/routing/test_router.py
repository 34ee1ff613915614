import pytest

from engine.routing import route


def routed(line, routes=None):
    found = route(line.split(), {tuple(key.split()): to for key, to in (routes or {}).items()})
    assert [*found.program, *found.args] == line.split()
    return found


@pytest.mark.parametrize(
    ("program", "args", "companion"),
    [
        ("pytest", "-x tests", "pytest"),
        (".venv/bin/pytest", "", "pytest"),
        ("python3.12 -m pytest", "-k a", "pytest"),
        (".venv/bin/python -X dev -u -m pytest", "", "pytest"),
        ("uv run pytest", "-q", "pytest"),
        ("uv run --with mypy --frozen pytest", "", "pytest"),
        ("uv run --python=3.12 python -m mypy", "src", "mypy"),
        ("uvx ruff@0.15", "check .", "ruff"),
        ("poetry run ruff", "check", "ruff"),
        ("env A=b CI=1 npx --yes jest", "-w 2", "jest"),
        ("npx jest", "--watchAll=false", "jest"),
        ("npm exec -- eslint", ".", "eslint"),
        ("pnpm exec tsc", "--noEmit", "tsc"),
        ("yarn vitest", "run", "vitest"),
        ("node_modules/.bin/eslint", "src", "eslint"),
        ("cargo +nightly", "clippy", "cargo-build"),
        ("cargo --locked", "test watch", "cargo-test"),
        ("go", "vet ./...", "go-build"),
        ("go", "test ./...", "go-test"),
        ("gcc-14", "-w a.c", "cc"),
        ("/opt/bin/arm-none-eabi-g++", "a.cc", "cc"),
        ("x86_64-w64-mingw32-gcc-12-posix", "a.c", "cc"),
        ("clang++-18", "a.cc", "cc"),
        ("make", "-w -j8 watchdog install-dev", "cc"),
        ("cmake", "--build out", "cc"),
        ("cmake", "-S . -B out", "log"),
        ("python -m pip", "install x", "log"),
        ("./gradlew", "build", "log"),
        ("npm", "ci", "log"),
    ],
)
def test_a_tool_is_found_however_it_is_started(program, args, companion):
    found = routed(f"{program} {args}")
    assert (found.companion, " ".join(found.program), found.routed) == (companion, program, True)


@pytest.mark.parametrize(
    "line",
    [
        *("", "git log", "rg make", "echo pytest", "ruff format", "cargo run", "go run ."),
        *("python pytest", "python -c pytest", "python -I -m pytest", "python -m", "uv run"),
        *("uv run --unknown pytest x", "uv run --with pytest script.py", "npm exec jest --ci"),
        *("env -i make", "env PYTHONPATH=src pytest", "clang-format a.c", "gcc-ar t a.a"),
        *("vitest", "tsc -w", "npx tsc --WATCH", "jest --watch", "jest --watchAll=true"),
        *("ruff check --watch", "pytest --pdb", "make watch", "make docs-serve", "make dev"),
        *("npm test -- --watch", "mvn spring-boot:run", "./gradlew -t build", "npm run dev"),
    ],
)
def test_anything_else_gets_log_and_is_not_routed(line):
    found = routed(line)
    assert (found.companion, found.routed) == ("log", False)


ROUTES = {
    "make release": "acme",
    "make release notes": False,
    "make serve": "served",
    "./ci/build.sh": "log",
    "cargo": False,
    "cargo test": "mine",
    "go": "gopher",
    "mypy": False,
    "npm": "node",
}


@pytest.mark.parametrize(
    ("line", "companion", "is_routed"),
    [
        ("make release V=1", "acme", True),
        ("/usr/bin/make release", "acme", True),
        ("make releases", "cc", True),
        ("make release notes", "log", False),
        ("make serve", "served", True),
        ("ci/build.sh", "log", True),
        ("build.sh", "log", False),
        ("cargo build", "log", False),
        ("cargo +nightly test", "mine", True),
        ("go generate", "gopher", True),
        ("go test", "go-test", True),
        ("uv run mypy", "log", False),
        ("npm run build", "node", True),
    ],
)
def test_the_longest_match_wins_and_false_leaves_alone(line, companion, is_routed):
    found = routed(line, ROUTES)
    assert (found.companion, found.routed) == (companion, is_routed)
