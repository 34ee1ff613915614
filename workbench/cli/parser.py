"""The options that several commands share, and what they mean to the engine."""

import argparse
import functools
import math
import os
from collections.abc import Iterable
from typing import NoReturn

from engine.authoring.names import resolve
from engine.envelope.formats import DEFAULT_FORMAT, DEFAULT_NAMESPACE, FORMATS, Pin
from engine.execution.request import Options, Request
from engine.execution.watchdog import DEFAULT_PATIENCE
from engine.result.errors import InvalidRequest
from engine.result.limits import CAPTURE_LIMIT, DEFAULT_TIMEOUT, MAX_ITEMS, RECORD_LIMIT, Limit

Arguments = argparse.Namespace

_LIMIT_HELP = {
    MAX_ITEMS.name: ("N", "examples in a preview", "{:,} or the companion's own"),
    RECORD_LIMIT.name: ("BYTES", "the longest record", "{:,} or the companion's own"),
    CAPTURE_LIMIT.name: ("BYTES", "the longest document", "{:,}"),
}


class HelpWanted(Exception):
    """Its message is the help, to be written as any other reply is."""


class Parser(argparse.ArgumentParser):
    """A command declares its options here, and then calls `parse`.

    `words` are those before any `--`, and `native` those after it. It raises InvalidRequest where
    argparse would exit, so that a wrong call gets its envelope.
    """

    def __init__(self, command: str, summary: str, words: list[str], native: list[str]) -> None:
        # With a width given, argparse does not import shutil to ask the terminal for one.
        formatter = functools.partial(argparse.RawDescriptionHelpFormatter, width=80)
        super().__init__(
            f"workbench {command}",
            description=summary,
            formatter_class=formatter,
            allow_abbrev=False,
        )
        self._command, self._words, self._native = command, words, native
        self._takes_native = False

    def error(self, message: str) -> NoReturn:
        raise InvalidRequest(f"{message[0].upper()}{message[1:]}. See `{self.prog} --help`.")

    def print_help(self, file: object = None) -> NoReturn:
        raise HelpWanted(self.format_help())

    def parse(self, takes_any_word: str = "") -> Arguments:
        """The value of the option `takes_any_word` may start with a dash: `--grep -Werror`."""
        words, native = self._words, self._native
        if not self._takes_native and native:
            words, native = [*words, "--", *native], []
        if takes_any_word and takes_any_word in words[:-1]:
            at = words.index(takes_any_word)
            words = [*words[:at], f"{takes_any_word}={words[at + 1]}", *words[at + 2 :]]
        arguments, unknown = self.parse_known_args(words)
        if unknown:
            advice = ". Native arguments go after --" if self._takes_native else ""
            self.error(f"unknown arguments: {' '.join(map(as_last_word, unknown))}{advice}")
        arguments.command, arguments.words, arguments.native = self._command, words, tuple(native)
        arguments.color = os.isatty(1) and not os.environ.get("NO_COLOR")
        return arguments

    def examples(self, *lines: str) -> None:
        self.epilog = "examples:\n" + "\n".join(f"  {line}" for line in lines)

    def replays(self) -> None:
        """Say so, since the defaults in the help are those of a live run."""
        self.description = (
            f"{self.description}\n\n"
            "A replay starts from the format, budget and options that were stored with it.\n"
            "The defaults below apply where none were."
        )

    def add_companion(
        self,
        metavar: str = "COMPANION",
        optional: bool = False,
        meaning: str = "a name from `workbench list`, or path.py[:Class]",
    ) -> None:
        self._takes_native = True
        self.usage = f"%(prog)s {metavar} [OPTIONS] [-- NATIVE ARGUMENTS]"
        nargs = "?" if optional else None
        self.add_argument("companion", metavar=metavar, nargs=nargs, help=meaning)

    def add_other_companion(self, subject: str) -> None:
        meaning = f"read {subject} with this one, in place of its own"
        self.add_argument("--companion", dest="other", metavar="NAME", help=meaning)

    def add_native_command(self) -> None:
        self._takes_native = True
        self.usage = "%(prog)s [OPTIONS] -- COMMAND..."

    def add_envelope_options(self, format: str = DEFAULT_FORMAT) -> None:
        budget = FORMATS[format].budget.default
        add = self.add_argument_group("the envelope").add_argument
        add("--format", type=str.lower, choices=FORMATS, help=f"default {format}")
        meaning = f"1,024 to 65,536, default {budget:,}; pump: up to 8,192, its default"
        add("--budget", type=whole_number, metavar="BYTES", help=meaning)
        add("--namespace", metavar="WORD", help="the first word of agentout's schema")

    def add_reduction_options(
        self,
        limits: Iterable[Limit] = (MAX_ITEMS, RECORD_LIMIT, CAPTURE_LIMIT),
        fills_budget: bool = False,
    ) -> None:
        """Those that a replay can change."""
        add = self.add_argument_group("the reduction").add_argument
        meaning = "a parameter of the companion; may be repeated"
        add("--param", action="append", dest="params", metavar="K=V", help=meaning)
        for limit in limits:
            unit, meaning, default = _LIMIT_HELP[limit.name]
            if fills_budget and limit is MAX_ITEMS:
                default = "as many as fit the budget"
            span = f"{limit.lowest:,} to {limit.highest:,}"
            meaning += f"; {span}, default {default.format(limit.default)}"
            add(f"--{limit.name}", type=whole_number, metavar=unit, help=meaning)
        add("--filter", metavar="EXPR", help="JMESPath: keep the data only if this is true")
        add("--map", metavar="EXPR", help="JMESPath: replace the data with this")

    def add_command_options(self, attached: bool = False) -> None:
        """Those that only a live run has. An `attached` command is run as it was typed."""
        add = self.add_argument_group("the native command").add_argument
        timeout, stdin = ("none", "the caller's") if attached else (DEFAULT_TIMEOUT, "none")
        add("--timeout", type=seconds, metavar="SECONDS", help=f"default {timeout}")
        add("--cwd", metavar="DIR", help="run it there")
        add("--env", action="append", metavar="K=V", help="set a variable for it; may be repeated")
        add("--stdin", metavar="FILE|-", help=f"give it this input; by default it has {stdin}")
        add("--encoding", metavar="NAME", help="of its output; default utf-8")
        if not attached:
            add("--program", metavar="WORDS", help="start this instead, as in 'uv run pytest'")
            add("--input", metavar="FILE|-", help="read saved output instead, and start nothing")
            meaning = "with --input: how that run ended"
            add("--exit-code", type=whole_number, metavar="N", help=meaning)

    def add_replay_options(self) -> None:
        self.add_patience()
        self.add_envelope_options()
        self.add_reduction_options()

    def add_patience(self) -> None:
        self.add_argument(
            "--patience",
            type=seconds,
            default=DEFAULT_PATIENCE,
            metavar="SECONDS",
            help=f"how long one call of a hook may take in a replay; default {DEFAULT_PATIENCE:g}",
        )

    def add_json(self) -> None:
        self.add_argument("--json", action="store_true", help="print one agentout envelope")


def request_from(arguments: Arguments) -> Request:
    # As its path, a project's companion is watched by the app and found again by a fixture.
    companion = resolve(arguments.companion)
    return Request(companion, arguments.native, options_from(arguments, Options()))


def options_from(arguments: Arguments, base: Options) -> Options:
    """`base`, changed by whichever options were given."""
    given = {name: getattr(arguments, name, None) for name in Options._fields}
    given["params"] = {**base.params, **_pairs(given["params"] or [], "--param")}
    given["env"] = _pairs(given["env"] or [], "--env")
    return base.updated(given)


def pin_from(arguments: Arguments, *pinned: Pin) -> Pin:
    """The envelope asked for. What was not given comes from the first of `pinned` that suits."""
    format = arguments.format or (pinned[0].format if pinned else DEFAULT_FORMAT)
    base = next((pin for pin in pinned if pin.format == format), None)
    budget = base.budget if base and arguments.budget is None else arguments.budget
    namespace = arguments.namespace or (base.namespace if base else DEFAULT_NAMESPACE)
    return Pin.of(format, budget, namespace)


def _pairs(words: list[str], option: str) -> dict[str, str]:
    found = {}
    for word in words:
        name, equals, value = word.partition("=")
        if not name or not equals:
            raise InvalidRequest(f"{option} takes NAME=VALUE, not {word!r}.")
        found[name] = value
    return found


def as_last_word(word: str) -> str:
    """In quotes if it ends in a dot, which would run into a sentence's full stop."""
    return repr(word) if word.endswith(".") else word


def whole_number(text: str) -> int:
    """Commas are allowed, since our own messages write 1,024."""
    try:
        return int(text.replace(",", "_"))
    except ValueError:
        raise argparse.ArgumentTypeError(f"{text!r} is not a whole number") from None


def seconds(text: str) -> float:
    try:
        value = float(text)
    except ValueError:
        value = math.nan
    if not value > 0:
        raise argparse.ArgumentTypeError(f"{text!r} is not a number of seconds above 0")
    return value
