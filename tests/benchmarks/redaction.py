"""Redaction's speed on ordinary streams, and its growth on text made to trip each pattern.

The latter is scanned at one size and ten times it. Exits 1 if time grows much faster than the text.
"""

import sys
import time

from engine.redaction.secrets import Redactor
from engine.redaction.stream import StreamRedactor

SIZE = 50_000
MOST_GROWTH = 30  # linear is 10 and quadratic 100
HEADER = "-----BEGIN PRIVATE" + " KEY-----"

# The start of a match, over and over.
REPEATED = [
    *("\x1b", "\x1b[1;", "\x1b]", "\x9b1", "\x9da", "ghp_a ", "glpat-a.", "xoxb-a ", "AKIAA "),
    *("sk-a ", "eyJaaaaa.", "\\neyJaaaaaa", "eyJ-", "hf_a", "hooks.slack.com/services/"),
    *("authorization: ", "Bearer a-", "Basic AAAAAAAA", "://a:b", "password", "password: "),
    *('password="', 'password=\\"', "password>", "token=a(", "token: a:", "--a-token"),
    *("TOKEN_", "TOKEN_A=", "authorization', ", "a_key=", "token=a,", "token=$(", "password a "),
    *("curl -u a:", " -u a", "mysql -p", "://aaaaaaaaaaaaaaaa:", "password: |\n a\n", "a_auth: "),
    *("key", "password=`", "eyJaaaaa\\n", "1:a: |", "://://@", "://@"),
    *("name: password\nvalue: a\n", "key: a #", "'curl', '-u', 'a", "['mysql', '-pa", "auth=('a"),
    *('password="a" -> "', "password=Some(", "config set password ", "a.yaml-a: |"),
    *(HEADER, HEADER + "\n", HEADER + "A" * 15, HEADER + "\n" + "A" * 64 + "\n"),
]
# One start, then a middle that never ends.
ENDLESS = [
    *(("\x1b[", "1"), ("\x1b]", "a"), ("://", "a"), ("://a:", "a"), ("://a:", "@"), ("eyJ", "a")),
    *(("://a:/", "@a"), ("sk-", "a-"), ("Basic ", "YTph"), ("password", " "), ("password=", "&a")),
    *(("password=a(", ")"), ("password=$", "A"), ('password="', "\\"), ("token: ", "a_")),
    *(("token: ", "token:"), (HEADER, "\\"), (HEADER, "A" * 59 + "."), (HEADER + "\n", "A ")),
    *(("password: |\n", " a\n"), ("a:1:password: |\n", "a:"), ("a_key=", "aB"), ("curl -u ", "a")),
    *(("name: password\n", "#\n"), ("name: password\nvalue: ", "a:"), ("name: password\n", "1-")),
]
ORDINARY = {
    "compiler output": lambda n: f"src/module_{n % 97}/file_{n}.c:{n}: note: compiled in {n} ms",
    "passing tests": lambda n: f"tests/quick_check/test_box.py::test_gzip_size[{n}] PASSED [ 42%]",
    "downloads": lambda n: f"Get:{n} https://example.invalid/pool/keyutils_{n}_amd64.deb [54 kB]",
    "coloured lines": lambda n: f"\x1b[1;32m   Compiling\x1b[0m package-{n} v1.{n}.0 (crates/x)",
    "JSON events": lambda n: f'{{"Action":"output","Test":"TestA{n}","Output":"--- PASS: A\\n"}}',
    "code about tokens": lambda n: f"src/lexer.py:{n}:        token = self.next_token({n})",
}


def seconds(start, unit, size):
    text = start + unit * (size // len(unit)) + "!"
    began = time.process_time()
    Redactor().clean(text)
    return time.process_time() - began


def stream_speed(name, line):
    data = "".join(f"{line(number)}\n" for number in range(60_000)).encode()
    redactor = StreamRedactor(["a-known-secret"])
    began = time.process_time()
    for start in range(0, len(data), 65_536):
        redactor.feed(data[start : start + 65_536])
    print(f"{len(data) / (time.process_time() - began) / 1e6:7.0f} MB/s  a stream of {name}")


def main():
    for name, line in ORDINARY.items():
        stream_speed(name, line)
    growths = []
    for start, unit in [*(("", unit) for unit in REPEATED), *ENDLESS]:
        small = min(seconds(start, unit, SIZE) for _ in range(3))
        large = seconds(start, unit, 10 * SIZE)
        growths.append(large / small)
        print(f"{growths[-1]:5.1f}x {10 * SIZE / large / 1e6:7.1f} MB/s  {start + unit * 2!a:.60}")
    print(f"{len(growths)} texts; ten times the text took at most {max(growths):.1f}x the time.")
    return max(growths) > MOST_GROWTH


if __name__ == "__main__":
    sys.exit(main())
