"""Reads a shell line that is so plain that every shell reads it alike.

Invariant: a line is either read exactly as bash reads it or refused. The scanner lists what it
accepts (literal words, leading assignments, `2>&1`, and `&&`, `||` or `;`) and refuses the rest.
"""

import re
from typing import NamedTuple

_PIECE = r"""[\w@%+=:,./-]++|'[^'\0]*+'|"[^"$`\\!\0]*+\""""
_TOKEN = re.compile(
    rf"[ \t]*+(?:(?P<operator>&&|\|\||;)|(?P<merge>2>&1)|(?P<word>(?:{_PIECE})++))"
    r"(?(operator)|(?![^ \t&|;]))"
)
_RESERVED = (
    *("if", "then", "elif", "else", "fi", "for", "select", "while", "until", "do", "done"),
    *("case", "esac", "in", "function", "time", "coproc", "repeat", "foreach", "end"),
    *("nocorrect", "noglob"),
)


class ShellCommand(NamedTuple):
    assignments: tuple[str, ...]  # as NAME=value, without quotes
    words: tuple[str, ...]  # without quotes; none if the command only assigns
    start: int  # its place in the line
    program_start: int  # where its first word starts
    end: int


def read_line(line: str) -> list[ShellCommand] | None:
    """The line's commands. None if any part of it is not understood."""
    commands, position, operator = [], 0, ";"
    tokens: list[re.Match[str]] = []
    line = line.rstrip(" \t\n")
    while position < len(line):
        if not (token := _TOKEN.match(line, position)):
            return None
        position = token.end()
        if token["operator"]:
            commands.append(_command(tokens))
            tokens, operator = [], token["operator"]
        else:
            tokens.append(token)
    if tokens or operator != ";":
        commands.append(_command(tokens))
    understood = [command for command in commands if command]
    return understood if len(understood) == len(commands) else None


def unquoted(word: str) -> str:
    if "'" not in word and '"' not in word:
        return word
    return re.sub(r"""'([^']*)'|"([^"]*)\"""", r"\1\2", word)


def is_assignment(word: str) -> bool:
    name, equals, _ = word.partition("=")
    return bool(equals) and name.isascii() and name.isidentifier()


def _command(tokens: list[re.Match[str]]) -> ShellCommand | None:
    written = [token for token in tokens if token["word"]]
    if not written:
        return None
    first = next((n for n, token in enumerate(written) if not is_assignment(token["word"])), None)
    texts = [token["word"] for token in written]
    program = "" if first is None else texts[first]
    # `A+=b` appends to a variable, `%1` names a job, and zsh expands `=name` to a program's path.
    if program in _RESERVED or "=" in program or unquoted(program).startswith("%"):
        return None
    if any(text.startswith("=") for text in texts):
        return None
    words = tuple(map(unquoted, texts))
    start, end = tokens[0].start(tokens[0].lastgroup or 0), tokens[-1].end()
    if first is None:
        return ShellCommand(words, (), start, end, end)
    return ShellCommand(words[:first], words[first:], start, written[first].start("word"), end)
