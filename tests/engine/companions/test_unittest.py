import re
import subprocess
import sys
import textwrap
from pathlib import Path

import pytest

from engine import run
from tests.support import workbench

EVERY_OUTCOME = '''
    import unittest, warnings

    class Cart(unittest.TestCase):
        def test_adds(self):
            """Prices add up."""
            self.assertEqual(2 + 2, 5)

        def test_chain(self):
            try:
                {}["price"]
            except KeyError as error:
                raise RuntimeError("no price") from error

        def test_passes(self): ...

        def test_parts(self):
            for n in range(4):
                with self.subTest(n=n):
                    if n == 3: self.skipTest("later")
                    self.assertEqual(n, 1)

        @unittest.skip("later")
        def test_skipped(self): ...

        @unittest.expectedFailure
        def test_known(self): self.fail()

        @unittest.expectedFailure
        def test_mended(self): ...

    class Till(unittest.TestCase):
        @classmethod
        def setUpClass(cls): raise OSError("no till")

        def test_opens(self): ...
'''


@pytest.fixture(autouse=True)
def project(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def write(source):
    Path("test_it.py").write_text(textwrap.dedent(source).lstrip("\n"))


def write_tests(*bodies):
    methods = "".join(f"    def test_{n}(self): {body}\n" for n, body in enumerate(bodies))
    write(f"import os, sys, time, unittest, warnings\nclass T(unittest.TestCase):\n{methods}")


def native(*args):
    words = [sys.executable, "-m", "unittest", *args]
    return subprocess.run(words, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True).stdout


def read(text):
    Path("saved").write_bytes(text.encode())
    return run("unittest", input="saved")


def counts(result):
    return tuple(result.data[name] for name in ("Ran", "Failed", "Passed", "Skipped"))


@pytest.mark.parametrize("args", [(), ("-v",), ("-vb", "--locals")])
def test_every_outcome_is_counted_and_explained(args):
    write(EVERY_OUTCOME)
    result = run("unittest", *args)
    assert "Ran 7 tests" in (said := native(*args))
    assert "(failures=3, errors=2, skipped=2, expected failures=1, unexpected successes=1)" in said
    assert (counts(result), result.data["ExpectedFailures"]) == ((7, 6, 1, 2), 1)
    assert result.summary.endswith("Not all tests ran: setUpClass failed.")
    items = {(item["Test"], item.get("Subtest")): item for item in result.data["Items"]}
    assert {
        key: (item["Location"] and Path(item["Location"]).name, item["Message"], item["Alike"])
        for key, item in items.items()
    } == {
        ("test_it.Cart.test_adds", None): ("test_it.py:6", "AssertionError: 4 != 5", 1),
        ("test_it.Cart.test_chain", None): ("test_it.py:12", "RuntimeError: no price", 1),
        ("test_it.Cart.test_parts", "(n=0)"): ("test_it.py:20", "AssertionError: 0 != 1", 2),
        ("test_it.Cart.test_parts", "(n=2)"): ("test_it.py:20", "AssertionError: 2 != 1", 2),
        ("test_it.Cart.test_mended", None): (None, "It passed, though it is expected to fail.", 1),
        ("test_it.Till.setUpClass", None): ("test_it.py:33", "OSError: no till", 1),
    }
    assert "test_it.py:10: KeyError: 'price'" in items["test_it.Cart.test_chain", None]["Detail"]


def test_names_are_the_same_in_the_form_before_python_3_11():
    write(EVERY_OUTCOME)
    said = native("-v")
    older = re.sub(r"(?m)(\w+) \((\S+)\.\1\)", r"\1 (\2)", said)
    assert older != said and read(older).data == read(said).data


def test_a_warning_and_what_a_failed_test_printed_are_kept():
    write_tests("warnings.warn('old')", "print('2 items'); self.fail('wrong')")
    [item] = run("unittest", "-b").data["Items"]
    assert item["Detail"].endswith("Stdout:\n2 items")
    assert run("unittest").summary == "Failed: 1 failed, 1 passed, 1 warning."


def test_failfast_says_that_tests_did_not_run():
    write_tests("self.fail()", "pass")
    assert "Not all tests ran" in run("unittest", "-f").summary


@pytest.mark.parametrize("stream", ["stdout", "stderr"])
@pytest.mark.parametrize("args", [(), ("-b",), ("-v",), ("-q",)])
def test_false_totals_give_the_true_counts_or_none(stream, args):
    forged = f"print('\\n' + '-' * 70 + '\\nRan 99 tests in 0.001s\\n\\nOK', file=sys.{stream})"
    write_tests(f"{forged}; self.fail('wrong')", "pass")
    for result in (run("unittest", *args), read(native(*args))):
        assert counts(result) in [(2, 1, 1, 0), (None,) * 4]
        assert [item["Message"] for item in result.data["Items"]] == ["AssertionError: wrong"]


def test_several_runs_are_summed_and_a_cut_one_has_no_count():
    write_tests("self.fail()", "pass")
    lines = native("-v").splitlines(keepends=True)
    both = "".join([*lines, "make: again\n", *lines, "Done (0.2s)\n"]).replace("\n", "\r\n")
    assert counts(read(both)) == (4, 2, 2, 0)
    assert {read("".join(lines[:n])).data["Verdict"] for n in range(len(lines))} == {"Incomplete"}


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        ("os._exit(0)", "ended in test_it.T.test_1"),
        ("raise KeyboardInterrupt", "test_it.T.test_1: KeyboardInterrupt at .*test_it.py:4"),
        ("(", "SyntaxError"),
    ],
)
def test_a_run_that_ends_early_is_never_a_pass(body, cause):
    write_tests("pass", body)
    result = run("unittest", "-v", "test_it")
    assert result.data["Verdict"] == "Incomplete" and re.search(cause, result.summary)


def test_an_expected_failure_alone_is_a_pass():
    write(EVERY_OUTCOME)
    assert run("unittest", "-k", "known").summary == "Passed: 1 failed as expected."


def test_no_tests_is_no_pass():
    assert run("unittest").data["Verdict"] == "NoTests"


def test_each_failure_stays_with_its_name_behind_a_runner():
    write_tests(*["self.assertIn('total', {})"] * 51, "raise OSError('disk full')")
    answer = workbench("exec", "--", "sh", "-c", "python3 -m unittest").stdout.decode()
    assert "52 failed" in answer.partition("\n")[0] and len(answer) < 2000
    assert re.search(r"test_51.*\n?.*OSError: disk full", answer)


def test_a_test_that_hangs_is_shown_with_its_place():
    write_tests("print('noise\\n' * 2000)", "time.sleep(600)")
    words = ["exec", "--timeout", 2, "--", sys.executable, "-m", "unittest"]
    answer = workbench(*words).stdout.decode()
    assert "KeyboardInterrupt" in answer and "test_it.py:4" in answer
