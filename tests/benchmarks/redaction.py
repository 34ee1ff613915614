"""Redaction's growth on text made to trip each pattern.

Each is scanned at one size and ten times it. Exits 1 if time grows much faster than the text.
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
    *("TOKEN_", "TOKEN_A=", "authorization', ", "a_key=", "token=a,", "token=$(", "password a "),
    *("curl -u a:", " -u a", "mysql -p", "://aaaaaaaaaaaaaaaa:", "password: |\n a\n", "a_auth: "),
    *("key", "password=`", "eyJaaaaa\\n", "1:a: |", "://://@", "://@"),
    *("name: password\nvalue: a\n", "key: a #", "'curl', '-u', 'a", "['mysql', '-pa", "auth=('a"),
    *('password="a" -> "', "password=Some(", "config set password ", "a.yaml-a: |"),
    *('"token":[', '"name":"token",', '"sensitive":true,', '"\\n', '\\"', "map[token:", "hvs."),
    *("token:\n ", "token=a1b2c3d4 ", "token=abc", "<token>", "key_"),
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
