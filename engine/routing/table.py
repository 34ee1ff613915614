"""What is known of commands without any configuration.

The router reads this table, and `workbench shell` writes the same rules from it for the shell.
A wrong guess never changes what runs: a command is then left alone, or watched in vain.
"""

FALLBACK = "log"


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


def _phrases(text: str) -> list[tuple[str, ...]]:
    return [tuple(phrase.split()) for phrase in text.split(",")]


def _subcommands(**programs: str) -> str:
    return ",".join(
        f"{program.replace('_', '-')} {each}"
        for program, subcommands in programs.items()
        for each in subcommands.split(",")
    )


# A command is a program and its first operands, or a program and one option in any position.
BUILT_IN_ROUTES = {
    words: companion
    for companion, commands in {
        "cc": "gcc, g++, cc, c++, clang, clang++, make, gmake, ninja, cmake --build",
        "cargo-build": "cargo build, cargo check, cargo clippy",
        "cargo-test": "cargo test",
        "go-build": "go build, go vet",
        "go-test": "go test",
        "tsc": "tsc, vue-tsc, tsgo",
        "eslint": "eslint",
        "jest": "jest",
        "vitest": "vitest run, vitest --run",
        "bun-test": "bun test",
        "mocha": "mocha",
        "tap": "node --test, tsx --test",
        "ctest": "ctest",
        "maven": "mvn, mvnw",
        "lint": "golangci-lint run, pylint, flake8, markdownlint, markdownlint-cli2",
        "pytest": "pytest",
        "unittest": "unittest, manage.py test, django test, django-admin test",
        "ruff": "ruff check",
        "mypy": "mypy",
    }.items()
    for words in _phrases(commands)
}


# Whatever else builds, tests, lints or installs. Its output says which companion reads it.
OTHER_COMMANDS = _phrases(
    # Python
    "tox, nox, nosetests, doctest, compileall, py_compile, pyflakes,"
    "pycodestyle, pydocstyle, pyright, basedpyright, black, isort, bandit, sphinx-build, build,"
    "manage.py check, setup.py build, setup.py build_ext, setup.py install,"
    "setup.py develop, setup.py test,"
    # JavaScript
    "ava, jasmine, oxlint, stylelint, svelte-check, knip, tsup, webpack, rollup,"
    "prettier --check, prettier --write, prettier -c, prettier -w,"
    # Other languages
    "cmake, scons, rustc, javac, kotlinc, gradle, gradlew, ant, msbuild,"
    "xcodebuild, clang-tidy, cppcheck, staticcheck, gotestsum, govulncheck, gofmt -l, gofmt -w,"
    "gofmt -d, goimports -l, goimports -w, rspec, rubocop, phpunit, pest, phpstan, psalm, phpcs,"
    "swiftlint, ktlint, bats, shellcheck, yamllint, actionlint,"
    "hadolint, tflint, codespell, rustfmt, oxfmt, gofumpt -l, gofumpt -w, clang-format -i,"
    "clang-format --dry-run, shfmt -d, shfmt -w, php-cs-fixer, pint, standardrb,"
    + _subcommands(
        artisan="test",
        apk="add",
        apt="install, update",
        apt_get="install, update",
        astro="build, check",
        bazel="build, test",
        biome="check, lint, format, ci",
        brew="install",
        buf="lint, build, generate",
        bun="i, add, update",
        bundle="install, update",
        cabal="build, test",
        cargo="b, c, t, bench, doc, fmt, fix, install, fetch, nextest run, llvm-cov",
        composer="require, update",
        conda="install, create",
        cypress="run",
        dart="test, analyze, pub get",
        dprint="check, fmt",
        dnf="install",
        docker="build, buildx build, compose build",
        dotnet="build, test, restore, publish, format",
        dune="build, test, runtest",
        flutter="build, test, analyze, pub get",
        gem="install",
        go="install, get, generate, fmt, mod tidy, mod download, mod vendor, mod verify",
        golangci_lint="fmt",
        helm="lint",
        jekyll="build",
        lefthook="run",
        maturin="build, develop",
        meson="setup, compile, test",
        mix="compile, test, credo, dialyzer, format, deps.get",
        mkdocs="build",
        next="build, lint",
        ng="build, lint",
        npm="i, t, add, update, rebuild",
        nuxt="build, typecheck",
        pdm="add, sync",
        pip="install, wheel",
        pipx="install",
        playwright="test, install",
        pnpm="i, t, add, update, rebuild",
        poetry="install, add, lock, update, build",
        pre_commit="run",
        prek="run",
        rails="test",
        ruff="format",
        stack="build, test",
        swift="build, test",
        tauri="build",
        terraform="validate",
        ty="check",
        uv="sync, add, lock, build, tool install",
        vite="build",
        yarn="add",
        yum="install",
        wasm_pack="build, test",
        zig="build, test",
    )
)

# The first operand of a launcher is a program or a script. That of a runner may also be a task.
LAUNCHERS = _words(
    "timeout env nice stdbuf sudo xvfb-run cross-env dotenv corepack bash sh zsh python coverage "
    "uv uvx pipx poetry conda node tsx npx pnpx bunx bundle ruby php"
)
RUNNERS = _words(
    "npm pnpm yarn bun deno turbo nx lerna moon vp mise just task mage rake composer sbt "
    "hatch pdm pipenv pixi rye poe invoke"
)
# These start any package's program, which is then judged by its subcommand: `npx astro check`.
PACKAGE_LAUNCHERS = _words("npx pnpx bunx uvx")
# A longer word is text, as after `bash -c`, and names no program. A shell is slow to take it apart.
LONGEST_NAME = 255
# Words between one of those and what it starts.
LAUNCHING_WORDS = _words(
    "run run-script run-many affected exec x dlx tool task workspaces foreach recursive"
)
# These run whatever a target's author wrote, so its name is the only sign of what it does.
TAKE_TARGETS = _words("make gmake ninja cmake mvn mvnw gradle gradlew ant tox nox")

# Below, a program and one of its words. `*` is any program.
TAKE_A_VALUE = frozenset(
    _phrases(
        "* -C, * -F, * -p, * --filter, * --workspace, * --prefix, * --dir, * --cwd, * --directory,"
        "* --project, * --package, * --python, * --with, * --with-editable, * --with-requirements,"
        "* --from, * --extra, * --group, * --env-file, * --config, * --scope, * --import,"
        "* --require, * --loader, * --loglevel, npm -w, yarn workspace, python -c, python -W,"
        "python -X, bash -o, node -e, node -r, timeout -s, env -u, sudo -u, conda -n, dotenv -e,"
        "pixi -e, make -f, just -f, mvn -f, mvn -pl, mvnw -pl, docker -f, apt-get -o"
    )
)
# With one of these it may not end by itself, or only prints something that is to be read.
LEFT_ALONE_WITH = frozenset(
    _phrases(
        "* --watch, * --watch=true, * --watchAll, * --watchAll=true, * --watch-all, * --continuous,"
        "* --ui, * --pdb, * --inspect-brk, * --help, * --version, env WORKBENCH_OFF=1, tsc -w,"
        "vue-tsc -w, vitest -w, mocha -w, ruff -w, vite -w, rollup -w, webpack -w, webpack serve,"
        "webpack watch, pytest -f, pytest --looponfail, pytest --trace, playwright --debug,"
        "gradle -t, gradlew -t, cmake -E, zig run"
    )
)
# With one of these the output is the point, even of a run that succeeds.
SHOWS_OUTPUT_WITH = frozenset(
    _phrases(
        "* --dry-run, * --list, * --diff, * --coverage, * --collect-only, * --listTests, * -E,"
        "pytest --co, pytest --fixtures, make -n, make -p, ctest -N, go -list, go -bench, gofmt -d,"
        "gofmt -l, cargo bench, tsc --showConfig, tsc --listFiles, eslint --print-config"
    )
)
# Cargo's own options, which a project's route for `cargo test` looks past. `+` starts a toolchain.
BEFORE_SUBCOMMAND = ("+", "--offline", "--locked", "--frozen")

# The name of a task or a script is judged by its parts, which these characters divide.
NAME_SEPARATORS = "._:#-"
# Each list outranks the ones below it: `test:watch` never ends, and `build:dev` does.
ENDLESS_STARTS = _phrases("dev, start, test ui, test debug")
ENDLESS_PARTS = _words("watch serve runserver livehtml bootRun open")
SCRIPT_PARTS = _words(
    "build compile test tests unittest e2e lint check checks typecheck verify validate ci "
    "fmt format"
)
TASK_PARTS = SCRIPT_PARTS | _words(
    "install generate codegen bundle tsc types vet clippy spec unit integration smoke coverage "
    "cov bench fix precommit prepush preflight qa"
)
NO_BUILD_PARTS = _words(
    "dev run server preview up logs shell console repl exec "
    "help list show print tree tasks dependencies"
)
SHOWING_PARTS = _words("coverage cov bench")

SCRIPT_ENDINGS = (".sh", ".py", ".js", ".mjs", ".cjs", ".ts", ".rb")
# A project's script is one of these, or a shell script with one of SCRIPT_PARTS in its name, or a
# file in one of these folders that is named just that: bin/test. Any other is a person's own.
SCRIPT_NAMES = ("runtests*", "run[-_]tests*", "run[-_]*[-_]tests.*", "configure")
SCRIPT_FOLDERS = ("bin", "script", "scripts", "tools", "hack", "ci", ".ci")
SYSTEM_FOLDERS = ("/bin/", "/usr/")  # whose `test` and `fmt` are something else

# A program's name with a version or a target, and its plain name.
SPELLINGS = {
    "python": ("python[23]", "python[23].*", "pypy3*"),
    "pip": ("pip[23]", "pip[23].*"),
    "pytest": ("py.test", "pytest-[0-9]*"),
    "gcc": ("*-gcc", "gcc-[0-9]*", "*-gcc-[0-9]*", "*-*-cc"),
    "g++": ("*-g++", "g++-[0-9]*", "*-g++-[0-9]*", "*-*-c++"),
    "clang": ("*-clang", "clang-[0-9]*"),
    "clang++": ("*-clang++", "clang++-[0-9]*"),
}

COMMANDS = dict.fromkeys(OTHER_COMMANDS, FALLBACK) | BUILT_IN_ROUTES
PROGRAMS = frozenset(words[0] for words in COMMANDS) | LAUNCHERS | RUNNERS
