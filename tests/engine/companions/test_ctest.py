"""`ctest` against the real CTest and GoogleTest, on one project that is built once."""

import os
import re
import subprocess

import pytest

from engine import run
from tests.support import workbench

pytestmark = [pytest.mark.needs(name) for name in ("ctest", "g++", "make")]

CASES = r"""#include <gtest/gtest.h>
TEST(Cart, Adds) { puts("[  PASSED  ] 99 tests."); puts("[  FAILED  ] Cart.Other (0 ms)"); }
TEST(Cart, Sums) { for (int n = 0; n < 500; n++) puts("a clue"); EXPECT_EQ(1 + 2, 4); }
TEST(Cart, Throws) { printf("half"); throw std::runtime_error("no price"); }
TEST(Cart, Skips) { GTEST_SKIP(); }
struct Size : testing::TestWithParam<int> {};
TEST_P(Size, Fits) { ASSERT_LT(GetParam(), 2); }
INSTANTIATE_TEST_SUITE_P(All, Size, testing::Range(1, 22));
TEST(Last, Ends) { if (getenv("CRASH")) abort(); }
struct Db : testing::Test {
  static void SetUpTestSuite() { if (getenv("DOWN")) FAIL() << "no db"; }
};
TEST_F(Db, Opens) {}
"""
PROJECT = """cmake_minimum_required(VERSION 3.16)
project(p NONE)
enable_testing()
add_test(unit unit)
add_test(ok true)
add_test(shell sh -c "echo start; echo 'error: cannot open db'; echo bye; exit 1")
add_test(segv sh -c "kill -SEGV $$")
add_test(absent absent-program)
add_test(off true)
add_test(skip false)
add_test(flaky sh -c "rm once || ! touch once")
set_tests_properties(off PROPERTIES DISABLED 1)
set_tests_properties(skip PROPERTIES SKIP_RETURN_CODE 1)
"""


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    if not (os.path.exists("/usr/include/gtest/gtest.h") or os.environ.get("CI")):
        pytest.skip("GoogleTest is not installed")
    folder = tmp_path_factory.mktemp("ctest")
    (folder / "t.cc").write_text(CASES)
    (folder / "CMakeLists.txt").write_text(PROJECT)
    for command in ("g++ t.cc -o unit -lgtest_main -lgtest -pthread", "cmake ."):
        subprocess.run(command.split(), cwd=folder, check=True, capture_output=True)
    return folder


def counts(result):
    return [result.data[name] for name in ("Passed", "Failed", "Skipped")]


def messages(result):
    return {item["Test"]: item["Message"] for item in result.data["Items"]}


@pytest.mark.parametrize("flags", [[], ["--output-on-failure"], ["-V", "-j3"]])
def test_the_counts_are_ctests_and_each_failure_has_its_cause(project, flags):
    flags = ["-E", "flaky", *flags]
    said = subprocess.run(["ctest", *flags], cwd=project, capture_output=True, text=True).stdout
    result = run("ctest", *flags, cwd=project)
    assert "4 tests failed out of 6" in said and counts(result) == [1, 4, 2]
    found = messages(result)
    assert found["segv"] == "SegFault" and "absent-program" in found["absent"]
    if flags[2:]:
        assert found["shell"] == "error: cannot open db" and "no price" in found["Cart.Throws"]
        assert "22 GoogleTest cases failed" in result.summary and "unit" not in found
    else:
        assert "--output-on-failure" in result.summary and "unit" in found


def test_a_test_that_passes_when_it_is_repeated_has_passed(project):
    result = run("ctest", "-R", "flaky", "--repeat", "until-pass:2", cwd=project)
    assert (counts(result), result.data["Items"]) == ([1, 0, 0], [])


def test_a_run_that_stops_at_a_failure_or_finds_no_test_says_so(project):
    assert "Not all tests ran" in run("ctest", "--stop-on-failure", cwd=project).summary
    assert run("ctest", "-R", "nothing", cwd=project).data["Verdict"] == "NoTests"


@pytest.mark.parametrize("flags", [[], ["--gtest_color=yes", "--gtest_print_time=0"]])
def test_googletest_alone_has_its_own_counts_whatever_a_case_prints(project, flags):
    result = run("ctest", *flags, program=["./unit"], cwd=project)
    assert counts(result) == [4, 22, 1]
    sizes, sums, *_ = result.data["Items"]
    assert (sizes["Test"], sizes["Location"], sizes["Alike"]) == ("All/Size.Fits/1", "t.cc:7", 20)
    assert sums["Location"] == "t.cc:3" and "Which is: 3" in sums["Message"]


def test_googletest_in_brief(project):
    result = run(
        "ctest", "--gtest_brief=1", "--gtest_filter=-*Adds", program=["./unit"], cwd=project
    )
    assert counts(result) == [3, 22, 1]


@pytest.mark.parametrize(("variable", "cause"), [("CRASH", "Last.Ends"), ("DOWN", "no db")])
def test_a_crash_or_a_failed_set_up_leaves_no_count(project, variable, cause):
    result = run("ctest", program=["./unit"], cwd=project, env={variable: "1"})
    assert counts(result) == [None] * 3 and cause in str(result.data["Items"][0])


def test_exec_gives_the_totals_and_each_cause_behind_make(project):
    words = ["make", "test", "ARGS=--output-on-failure -E flaky"]
    finished = workbench("exec", "--", *words, cwd=project)
    text = finished.stdout.decode()
    assert finished.returncode == 2 and re.match(r".*4 failed, 1 passed, 2 skipped", text)
    assert all(text.count(cause) == 1 for cause in ("cannot open db", "no price", "SegFault"))
