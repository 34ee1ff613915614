"""Commands and what is made of them. The router and the shell are both held to these."""


def _lines(text):
    return [line.strip() for line in text.split(";")]


# The program, its arguments, and the companion.
ROUTED = [
    ("pytest", "-x tests", "pytest"),
    (".venv/bin/pytest", "", "pytest"),
    ("python3.12 -m pytest", "-k a", "pytest"),
    (".venv/bin/python -X dev -u -m pytest", "", "pytest"),
    ("timeout -s KILL 60 uv run pytest", "-q", "pytest"),
    ("uv run --with mypy --extra dev --frozen pytest", "", "pytest"),
    ("uv run --python=3.12 python -m mypy", "src", "mypy"),
    ("uvx ruff@0.15", "check .", "ruff"),
    ("poetry run ruff", "check", "ruff"),
    ("env A=b PYTHONPATH=src npx --yes jest", "-w 2", "jest"),
    ("npx jest", "--watchAll=false", "jest"),
    ("npm exec -- eslint", ".", "eslint"),
    ("pnpm --filter server exec tsc", "--noEmit", "tsc"),
    ("yarn vitest", "run", "vitest"),
    ("node_modules/.bin/eslint", "src", "eslint"),
    ("cargo +nightly", "clippy", "cargo-build"),
    ("cargo --locked", "test watch", "cargo-test"),
    ("go", "vet ./...", "go-build"),
    ("mise exec -- go", "test ./server", "go-test"),
    ("gcc-14", "-w a.c", "cc"),
    ("/opt/bin/arm-none-eabi-g++", "a.cc", "cc"),
    ("x86_64-w64-mingw32-gcc-12-posix", "a.c", "cc"),
    ("clang++-18", "a.cc", "cc"),
    ("make", "-w -j8 -C server all install-dev a.o", "cc"),
    ("cmake", "--build out", "cc"),
    ("cmake", "-S . -B out", "log"),
    ("python -m pip", "install x", "log"),
    ("./gradlew", ":server:test assembleDebug", "log"),
]

BUILDS = _lines(
    "npm ci; npm i server; npm test -- server; npm run -s build:dev; npm -w dev run lint;"
    "pnpm -r typecheck; pnpm --filter e2e add x; yarn workspace web test:unit; bun run lint;"
    "mise run test:ci; just check; npx turbo run web#build; nx run-many -t test; uv sync;"
    "uv pip install x; hatch run test; deno task fmt; bundle exec rspec; sudo apt-get -y install x;"
    "go mod tidy; npx prettier src --check; python manage.py test; dotnet test; docker build .;"
    "./tests/runtests.py a; python3 ../tests/runtests.py; bin/test; python bin/test; ./configure;"
    "npx --yes @acme/cli check src;"
    "./ci.sh; bash scripts/run-lint.sh; sh -e test_all.sh; node scripts/build.js; .ci/check"
)
# Caught, but what a run that succeeds prints may be the point.
SHOWING = _lines(
    "make report; make -n; pytest --co; go test -bench=. ./...; npm run test:coverage; gcc -E a.c"
)
LEFT_ALONE = _lines(
    "git diff; rg make; echo pytest; cargo run -- test; go run . test; go env; pip list; npm ls;"
    "python app.py test; python -c pytest; python -m http.server; python -m; python; uv run;"
    "python test_idea.py; python scripts/check_rows.py; bun test-idea.ts; ./test; ./deploy.sh;"
    "uv run --with pytest script.py; npm run deploy; just; timeout 5 /usr/bin/test -f a;"
    "clang-format a.c; gcc-ar t a.a; prettier a.js; pytest --version; make help; cmake -E cat a;"
    "vitest; tsc -w; jest --watch; jest --watchAll=true; ruff check --watch; pytest --pdb;"
    "make watch; make docs-serve; make dev; make build run; npm test -- --watch; npm start;"
    "mvn spring-boot:run; ./gradlew -t build; ./gradlew :app:bootRun; npm run dev; npx vite;"
    "npm run test:watch; pnpm test:ui; pnpm --filter e2e dev; ./test-watch.sh;"
    "timeout 60 npx tsc --watch; env WORKBENCH_OFF=1 make"
)

ROUTES = {
    "make release": "acme",
    "make release notes": False,
    "ninja": "acme",
    "make serve": "served",
    "./ci/publish.sh": "log",
    "cargo": False,
    "cargo test": "mine",
    "go": "gopher",
    "mypy": False,
    "npm": "node",
    "just docs": True,
    "tsc": True,
}
# Under those routes: the line, its companion, whether it is caught, and whether the route is own.
OWN = [
    ("make release V=1", "acme", True, True),
    ("/usr/bin/make release", "acme", True, True),
    ("make releases", "cc", True, False),
    ("make release notes", "log", False, True),
    ("ninja list", "acme", False, True),
    ("make serve", "served", True, True),
    ("ci/publish.sh", "log", True, True),
    ("./publish.sh", "log", False, False),
    ("cargo build", "log", False, True),
    ("cargo +nightly test", "mine", True, True),
    ("go generate", "gopher", True, True),
    ("go test", "go-test", True, False),
    ("uv run mypy", "log", False, True),
    ("npm run build", "node", True, True),
    ("npm run dev", "log", False, False),
    ("just docs", "log", True, False),
    ("tsc", "tsc", True, False),
]
