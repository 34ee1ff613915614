"""What is routed without any configuration. A new built-in adds its commands here."""

FALLBACK = "log"


def _by_words(commands: str) -> list[tuple[str, ...]]:
    return [tuple(command.split()) for command in commands.split(",")]


BUILT_IN_ROUTES = {
    words: companion
    for companion, commands in {
        "cc": "gcc, g++, cc, c++, clang, clang++, make, gmake, ninja, cmake --build",
        "cargo-build": "cargo build, cargo check, cargo clippy",
        "cargo-test": "cargo test",
        "go-build": "go build, go vet",
        "go-test": "go test",
        "tsc": "tsc",
        "eslint": "eslint",
        "jest": "jest",
        "vitest": "vitest run",
        "pytest": "pytest",
        "ruff": "ruff check",
        "mypy": "mypy",
    }.items()
    for words in _by_words(commands)
}


# Builds and installs that end by themselves and print a lot, and have no companion of their own.
NOISY_COMMANDS = dict.fromkeys(
    _by_words(
        "pip install, uv sync, uv pip install, poetry install, tox, nox, unittest,"
        "npm install, npm i, npm ci, npm test, npm run build, npm run test, npm run lint,"
        "pnpm install, pnpm i, pnpm test, pnpm build, pnpm run build, pnpm run test,"
        "yarn install, yarn test, yarn build, yarn run build, yarn run test,"
        "cargo install, rustc, go install, cmake, ctest, meson compile, meson test,"
        "mvn, mvnw, gradle, gradlew, javac, bazel build, bazel test, docker build,"
        "dotnet build, dotnet test, swift build, swift test, bundle install, composer install"
    ),
    FALLBACK,
)
