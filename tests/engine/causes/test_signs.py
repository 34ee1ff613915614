import pytest

from engine.causes import likeness, signs
from engine.causes.printed import all_as_printed, as_printed, shortened

LINES = {
    signs.ERROR: [
        "a.c:3:1: fatal error: b.h: No such file or directory",
        "error[E0308]: mismatched types",
        "src/a.ts(3,7): error TS2322: Type 'string' is not assignable to type 'number'.",
        "main.c:(.text+0x5): undefined reference to `helper'",
        "make: *** No rule to make target 'x', needed by 'all'.  Stop.",
        "sh: 1: cc: not found",
        "ValueError: bad",
        'Error: cannot parse "npm notice" in a.js',
        "AssertionError: expected 3 errors, got 2",
        "error: the status is not OK",
        "java.lang.NullPointerException",
        "E       assert 1 == 2",
        "--- FAIL: TestSum (0.00s)",
        "not ok 41 - adds",
        "  1) the parser reads an empty file:",
        "==17==ERROR: AddressSanitizer: SEGV on unknown address",
        "[ERROR] Failed to execute goal on project a: Could not resolve b -> [Help 1]",
    ],
    signs.PLACE: ["./a.go:3:2: undefined: x", "    a_test.go:33: got 3, want 4"],
    signs.SUSPECT: ["could not open the cache", "0 errors, but the upload timed out"],
    signs.CLOSING: [
        "make: *** [Makefile:12: lexer.o] Error 1",
        "collect2: error: ld returned 1 exit status",
        "2 errors",
        "1 failed, 3 passed",
        "[INFO] BUILD FAILURE",
        "error: could not compile `a` (lib) due to 2 previous errors",
        "  error: subprocess-exited-with-error",
        "npm ERR! code ELIFECYCLE",
    ],
    signs.WARNING: [
        "a.c:2:9: warning: unused variable 'error'",
        "a.c:1:1: warning: attribute ignored [-Wattributes]",
        "a.py:1: DeprecationWarning: b",
    ],
    signs.NOISE: ["test reports_an_error ... ok", "  ✓ fails on a bad name", "[ERROR] -> [Help 1]"],
    signs.PLAIN: [
        "cc -Werror -c src/error.c",
        "12 passed, 0 failed",
        "tests/conftest.py:3: in <module>",
        "Compiling Control.MonadException",
        "a.c:3:1: note: 'error' was declared here",
        "\tat org.junit.Assert.fail(Assert.java:88)",
        "listening on http://example.com:80: ready",
    ],
}


@pytest.mark.parametrize(("sign", "line"), [(s, line) for s in LINES for line in LINES[s]])
def test_the_sign_of_a_line(sign, line):
    assert signs.sign_of(line) == sign


def test_a_kind_ignores_places_and_names_but_not_codes():
    kind = signs.kind_of("a.c:1:2: error: 'x' undeclared")
    assert kind == signs.kind_of("lib/b.c:30:4: error: 'other' undeclared")
    assert kind != signs.kind_of("a.c:1:2: error: 'x' redeclared")
    assert signs.kind_of("error TS1005: bad") != signs.kind_of("error TS1109: bad")


@pytest.mark.parametrize(
    ("raw", "shown"),
    [
        (b"\x1b[31merror\x1b[0m: x", "error: x"),
        (b"2025-01-02T03:04:05.1234567Z   indented", "  indented"),
        (b"[2025-01-02T03:04:05.123Z] from Jenkins", "from Jenkins"),
        (b"2025-01-02T03:04:05Z the program's own", "2025-01-02T03:04:05Z the program's own"),
        (b"10%\r50%\rdone\r\x1b[K", "done"),
        (b" copying a\r copying b", " copying b"),
        (b"sh: 1: ls\r: not found", r"sh: 1: ls\r: not found"),
        (b"50%\renv: 'python\r': No such file\r", r"env: 'python\r': No such file"),
        (b"cannot open /srv\r/a.txt", r"cannot open /srv\r/a.txt"),
    ],
)
def test_a_line_is_shown_as_a_person_saw_it(raw, shown):
    assert [as_printed(raw)] == all_as_printed(raw + b"\n") == [shown]


@pytest.mark.parametrize("before", [0, 150, 250, 1500, 2990])
def test_a_long_line_keeps_its_error_wherever_that_is(before):
    line = "start " + "x" * before + " error: link step broke " + "y" * (3000 - before) + " end"
    short = shortened(line, 400)
    assert len(short) <= 400
    assert short.startswith("start ") and "error: link step broke" in short
    assert short.endswith(" end")


def test_no_cut_parts_a_secret_from_what_marks_it():
    secret = "Zq8" + "vK2mW9xLp4"
    for before in range(0, 900, 3):
        line = "a" * before + f" password={secret} " + "b" * (900 - before)
        short = shortened(line, 400)
        assert not any(secret[at : at + 4] in short for at in range(10))


@pytest.mark.parametrize(
    ("line", "first", "second"),
    [
        ("a.c:{}: error: no tok", "3:1", "104:12"),
        ("a.ts({}): error TS2322: bad", "3,7", "41,12"),
        ("[ERROR] A.java:[{}] cannot find symbol", "3,7", "41,12"),
        ('  File "a.py", line {}, in f', "9", "10"),
        ("{} |     return tok;", "    9", "   10"),
        ("  {}  error  no tok", "9:1 ", "10:12"),
        ("{}) the parser reads", "1", "12"),
        ("not ok {} - adds", "1", "12"),
        ("--- FAIL: TestSum ({})", "0.00s", "1m2.5s"),
        ("✕ adds ({})", "3 ms", "1.2 s"),
        ("bad <Cart object at {}>", "0x7f3a2c10", "0x55d0aa18"),
        ("expected Cart@{}", "1b6d3586", "4554617c"),
        ("{} ERROR lost", "2025-01-02T03:04:05.123Z", "2025-11-12T13:14:15.9Z"),
        ("[{}] ERROR lost", "2025-01-02 03:04:05,123", "2025-01-03 13:14:15,900"),
        ("cannot open {}/a.txt", "/tmp/pytest-of-u/pytest-3/t0", "/var/folders/x/T/tmpq1"),
        ("/tmp/{}.o: in function `main':", "ccX8aB2c", "ccQ1zzPw"),
        (r"no C:\Users\u\AppData\Local\Temp\{}\a.txt", "tmp1x", "tmpq7"),
        ("dial tcp 127.0.0.1:{}: refused", "40121", "53310"),
    ],
)
def test_a_line_is_known_again_when_only_its_circumstances_change(line, first, second):
    assert likeness(line.format(first)) == likeness(line.format(second))


@pytest.mark.parametrize(
    "line", ["got {}, want 4", "assert f(1, {}) == []", "error TS232{}", "src/a{}.c:3: error: x"]
)
def test_a_value_or_a_name_makes_another_line(line):
    assert likeness(line.format(2)) != likeness(line.format(3))
