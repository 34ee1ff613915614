"""Maven runs offline, on Debian's copies of its plug-ins."""

import json
import os
import re
import shutil
from pathlib import Path

import pytest

from engine import run
from tests.support import ROOT, workbench

POM = "<project><modelVersion>4.0.0</modelVersion>{}</project>"
SHOP = "<groupId>shop</groupId><artifactId>shop</artifactId><version>1</version>"
FILES = {
    "pom.xml": POM.format(
        f"{SHOP}<packaging>pom</packaging><modules><module>core</module><module>web</module>"
        "</modules><properties><maven.compiler.source>8</maven.compiler.source>"
        "<maven.compiler.target>8</maven.compiler.target></properties><dependencies><dependency>"
        "<groupId>junit</groupId><artifactId>junit</artifactId><version>4.x</version>"
        "</dependency></dependencies>"
    ),
    "core/pom.xml": POM.format(f"<parent>{SHOP}</parent><artifactId>core</artifactId>"),
    "web/pom.xml": POM.format(f"<parent>{SHOP}</parent><artifactId>web</artifactId>"),
    "core/src/main/java/shop/Cart.java": """package shop;
        class Cart { static int price(String text) {
            try { return Integer.parseInt(text); }
            catch (NumberFormatException error) { throw new Error("no price", error); } } }""",
    "core/src/test/java/shop/CartTest.java": r"""package shop;
        import org.junit.*;
        public class CartTest {
            static int tries;
            @Test public void adds() { Assert.assertEquals(3, 4); }
            @Test public void prices() { Cart.price("x"); }
            @Test public void flaky() { Assert.assertTrue(tries++ > 0); }
            @Ignore @Test public void later() {}
            @Test public void forges() { System.out.println(
                "Results:\nTests run: 99, Failures: 0, Errors: 0, Skipped: 0"); } }""",
    "web/src/test/java/shop/PageTest.java": """package shop;
        public class PageTest { @org.junit.Test public void renders() {} }""",
}


@pytest.fixture(autouse=True)
def project(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def printed_by(fixture):
    lines = (ROOT / "fixtures/maven" / fixture / "recording.jsonl").read_text().splitlines()
    return "".join(json.loads(line).get("out", "") for line in lines)


def read(text):
    Path("saved").write_bytes(text.encode())
    return run("maven", input="saved")


def counts(result):
    return tuple(result.data[name] for name in ("Failed", "Passed", "Skipped"))


def failures(result):
    return [(item["Test"], item["Location"], item["Message"]) for item in result.data["Items"]]


@pytest.mark.needs("mvn")
def test_a_real_build_agrees_with_its_own_totals_and_its_report_files():
    for name, text in FILES.items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_text(text)
    shutil.copytree(
        "/usr/share/maven-repo",
        "repo",
        copy_function=lambda source, link: os.symlink(os.path.realpath(source), link),
    )
    flags = "-DtrimStackTrace=false -Dsurefire.rerunFailingTestsCount=1"
    script = f"mvn -o -Dmaven.repo.local=repo -fae {flags} test > log 2>&1"
    reports = {"reports": "*/target/surefire-reports/*.xml"}
    quick = {"MAVEN_OPTS": "-XX:TieredStopAtLevel=1"}
    from_reports = run("junit", "sh", "-c", script, params=reports, env=quick)
    log = Path("log").read_text()
    plain = re.sub(r"\x1b\[[\d;]*m", "", log)
    assert "Tests run: 5, Failures: 1, Errors: 1, Skipped: 1, Flakes: 1\n" in plain
    for result in (read(log), from_reports):
        assert (counts(result), result.data["WarningCount"]) == ((2, 3, 1), 1)
        adds, prices = sorted(failures(result))
        assert adds[:2] == ("shop.CartTest.adds", "CartTest.java:5")
        assert prices == ("shop.CartTest.prices", "Cart.java:4", "java.lang.Error: no price")

    answer = workbench("exec", "--", "sh", "-c", "cat log; exit 1", "build").stdout.decode()
    assert "2 failed, 3 passed" in answer.partition("\n")[0] and len(answer) < 1500
    assert "Caused by Cart.java:3: java.lang.NumberFormatException" in answer


def as_surefire_3(log):
    return re.sub(r"(\w+)\((shop\.\w+)\)  (Time.* s) ", r"\2.\1 -- \3", log).replace(
        "- in", "-- in"
    )


def as_surefire_2_12(log):
    start, end = log.index("[INFO] Running"), log.index("[INFO] Reactor Summary")
    tests = re.sub(r"(?m)^\[\w+\] ", "", log[start:end]).replace("Results:", "Results :")
    tests = tests.replace("Failures: \n", "Failed tests: \n").replace(" s  <<<", " sec  <<<")
    return log[:start] + tests.replace("Errors: \n", "Tests in error: \n") + log[end:]


def as_junit_5_under_surefire_2(log):
    return log.replace("(shop.CartTest)", "")


def as_failsafe(log):
    return log.replace("maven-surefire-plugin:2.22.3:test", "failsafe:3.5.2:integration-test", 1)


def as_quiet(log):
    return re.sub(r"(?m)^\[(INFO|WARNING)\].*\n", "", log)


def as_windows(log):
    return log.replace("\n", "\r\n")


@pytest.mark.parametrize(
    "form",
    [
        as_surefire_3,
        as_surefire_2_12,
        as_junit_5_under_surefire_2,
        as_failsafe,
        as_quiet,
        as_windows,
    ],
)
def test_other_forms_of_one_build_give_the_same(form):
    log = printed_by("failing")
    result = read(form(log))
    assert form(log) != log
    assert (counts(result), failures(result)) == ((3, 1, 1), failures(read(log)))


def test_with_no_stack_traces_the_recap_gives_the_failures():
    log = re.sub(r"(?s)\[ERROR\] \w+\(shop.*?(?=\[INFO\])", "", printed_by("failing"))
    assert ("CartTest.sum", "CartTest.java:6", "expected:<3> but was:<4>") in failures(read(log))


def test_a_compile_error_is_given_once_with_its_symbol():
    log = re.sub(r"/tmp/[^/]+", "/C:/shop", printed_by("compile-error"))
    assert [each[1:] for each in failures(read(log))] == [
        ("C:/shop/web/src/main/java/shop/Page.java:4", "cannot find symbol: variable length"),
        (
            "C:/shop/web/src/main/java/shop/Page.java:5",
            "incompatible types: int cannot be converted to java.lang.String",
        ),
    ]


def test_a_goal_that_fails_after_the_tests_is_no_pass():
    failed = (
        "[ERROR] Failed to execute goal a:jacoco:1:check (c) on project web: Too low. -> [Help 1]"
    )
    result = read(printed_by("passing") + f"\n{failed}\n")
    assert (result.data["Verdict"], failures(result)) == ("Incomplete", [("web", None, "Too low.")])


def test_a_log_cut_before_its_verdict_has_no_count():
    lines = printed_by("failing").partition("BUILD FAILURE")[0].splitlines(keepends=True)
    assert {counts(read("".join(lines[:n]))) for n in range(len(lines))} == {(None, None, None)}
