"""Redaction and escape stripping on text made to trip each pattern, at one size and ten times it.

Exits 1 if time grows much faster than the text.
"""

import sys
import time

from engine.redaction.secrets import Redactor

SIZE = 50_000
MOST_GROWTH = 30  # linear is 10 and quadratic 100
HEADER = "-----BEGIN PRIVATE" + " KEY-----"

# The start of a match, over and over.
REPEATED = [
    *("\x1b", "\x1b[1;", "\x1b]", "\x9b1", "\x9da", "ghp_a ", "glpat-a.", "xoxb-a ", "AKIAA "),
    *("sk-a ", "eyJaaaaa.", "\\neyJaaaaaa", "eyJ-", "hf_a", "hooks.slack.com/services/"),
    *("authorization: ", "Bearer a-", "Basic AAAAAAAA", "://a:b", "password", "password: "),
    *('password="', 'password=\\"', "password>", "token=a(", "token: a:", "--a-token"),
    *("TOKEN_", "TOKEN_A=", "authorization', "),
    *(HEADER, HEADER + "\n", HEADER + "A" * 15, HEADER + "\n" + "A" * 64 + "\n"),
]
# One start, then a middle that never ends.
ENDLESS = [
    *(("\x1b[", "1"), ("\x1b]", "a"), ("://", "a"), ("://a:", "a"), ("://a:", "@"), ("eyJ", "a")),
    *(("://a:/", "@a"), ("sk-", "a-"), ("Basic ", "YTph"), ("password", " "), ("password=", "&a")),
    *(("password=a(", ")"), ("password=$", "A"), ('password="', "\\"), ("token: ", "a_")),
    *(("token: ", "token:"), (HEADER, "\\"), (HEADER, "A" * 59 + "."), (HEADER + "\n", "A ")),
]


def seconds(start, unit, size):
    text = start + unit * (size // len(unit)) + "!"
    began = time.process_time()
    Redactor().clean(text)
    return time.process_time() - began


def main():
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
