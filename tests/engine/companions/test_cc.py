"""`cc` against the real compilers, linkers and build tools."""

import json
import re
import subprocess
from pathlib import Path

import pytest

from engine import render, run
from engine.execution.events import Ending, How
from tests.runs import err, out, reduce
from tests.support import workbench

pytestmark = [pytest.mark.needs("gcc"), pytest.mark.needs("make")]

COMPILERS = ["gcc", pytest.param("clang", marks=pytest.mark.needs("clang"))]
CXX_COMPILERS = [pytest.param(name, marks=pytest.mark.needs(name)) for name in ("g++", "clang++")]


@pytest.fixture(autouse=True)
def project(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("LANGUAGE", "LC_ALL", "LC_MESSAGES", "MAKEFLAGS", "CC", "CFLAGS"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("LANG", "C.UTF-8")


def write(**files):
    for name, text in files.items():
        Path(name.replace("_", ".")).write_text(text)


def faulty(name, warnings, errors=0):
    lines = [f"    int unused{n};" for n in range(warnings)]
    lines += [f"    absent_{name}{n} = 1;" for n in range(errors)]
    return "\n".join([f"void {name}(void) {{", *lines, "}\n"])


@pytest.fixture
def twelve_errors_among_104_warnings():
    write(**{f"{name}_c": faulty(name, 26, errors=3) for name in "abcd"})
    write(Makefile="CFLAGS = -Wall\nall: a.o b.o c.o d.o\n")


def counts(result):
    return result.data["ErrorCount"], result.data["WarningCount"]


def places(result):
    return [(item["Path"], item["Line"], item["Severity"]) for item in result.data["Items"]]


def answer(*words, budget=1024):
    finished = workbench("exec", "--budget", budget, "--", *words)
    return finished.returncode, finished.stdout.decode()


@pytest.mark.parametrize("compiler", COMPILERS)
@pytest.mark.parametrize("flags", [[], ["-fdiagnostics-color=always"], ["-fno-show-column"]])
def test_headers_macros_notes_and_werror(compiler, flags):
    write(
        a_h='#include "b.h"\n',
        b_h="static inline int f(void) { int u; return 1; }\n#define TWICE(x) ((x) * nope)\n",
        m_c='#include "a.h"\n#warning hello\nconst char *s = "x.c:1:2: error: no" + g;\n',
    )
    result = run("cc", compiler, "-Wall", "-Werror=unused-variable", *flags, "-c", "m.c")
    assert counts(result) == (2, 1)
    unused, undeclared = (item for item in result.data["Items"] if item["Severity"] == "error")
    assert (unused["Path"].removeprefix("./"), unused["Code"]) == ("b.h", "-Wunused-variable")
    assert "included from m.c:1" in unused["Detail"] and "{ int u;" in unused["Detail"]
    assert (undeclared["Path"], undeclared["Line"]) == ("m.c", 3)


@pytest.mark.parametrize("compiler", COMPILERS)
def test_the_answer_is_the_same_wherever_a_read_ends(compiler):
    write(a_h="#define TWICE(x) ((x) * nope)\nint f(void) { int u; return TWICE(1); }\n")
    write(m_c='#include "a.h"\nint g(void) { int v; return absent; }\n')
    printed = subprocess.run([compiler, "-Wall", "-c", "m.c"], capture_output=True).stderr
    whole = reduce("cc", err(printed)).data
    assert whole["ErrorCount"] == 2
    for end in re.finditer(b"\n", printed):
        assert reduce("cc", err(printed[: end.end()]), err(printed[end.end() :])).data == whole


@pytest.mark.parametrize("compiler", CXX_COMPILERS)
def test_an_error_in_a_template_leads_back_to_the_project(compiler):
    write(
        t_cpp="#include <bits/stl_function.h>\nstruct P {};\nbool b = std::less<P>()(P(), P());\n"
    )
    result = run("cc", compiler, "-fsyntax-only", "t.cpp")
    [item] = result.data["Items"]
    assert counts(result) == (1, 0) and item["Path"].endswith("stl_function.h")
    assert "t.cpp:3:" in item["Detail"] and "__x < __y" in item["Detail"]


@pytest.mark.parametrize("debug", [[], ["-g"]])
@pytest.mark.parametrize(
    "linker",
    [pytest.param(name, marks=pytest.mark.needs(f"ld.{name}")) for name in ("bfd", "gold", "lld")],
)
@pytest.mark.parametrize(
    ("other", "words"),
    [
        ("", "undefined .*absent"),
        ("int absent(void) { return 0; } int twin = 2;", "(multiple|duplicate) .*twin"),
    ],
)
def test_a_link_error_is_one_error(linker, debug, other, words):
    write(a_c="int absent(void); int twin = 1; int main(void) { return absent(); }", b_c=other)
    result = run("cc", "gcc", f"-fuse-ld={linker}", *debug, "a.c", "b.c")
    assert counts(result) == (1, 0)
    assert re.match(f".*{words}", result.data["Items"][0]["Message"])


@pytest.mark.parametrize(
    ("source", "flags", "words"),
    [
        ("int main(void) {}", ["-lnope"], "cannot find -lnope"),
        ("int main(void) {}", ["-fnope"], "unrecognized command"),
        ('#include "nope.h"', [], "nope.h: No such file"),
        ('asm("nope");', [], "nope"),
        ("", [], "undefined reference to `main'"),
    ],
)
def test_errors_of_the_driver_the_assembler_and_the_linker(source, flags, words):
    write(a_c=source)
    result = run("cc", "a.c", *flags)
    assert counts(result) == (1, 0) and words in result.data["Items"][0]["Message"]


@pytest.mark.usefixtures("twelve_errors_among_104_warnings")
@pytest.mark.parametrize("flags", [[], ["-j4"]])
def test_make_gives_both_counts_and_errors_before_any_warning(flags):
    status, text = answer("make", "-k", *flags)
    assert status == 2 and text.startswith("[wb] exit 2. 12 errors, 104 warnings.")
    assert text.index("absent_") < text.index("unused variable")
    assert text.count("unused variable") == 1


@pytest.mark.needs("cmake")
@pytest.mark.needs("ninja")
def test_cmake_with_ninja_which_moves_diagnostics_to_stdout():
    write(a_c=faulty("a", 2), b_c=faulty("b", 1, errors=1))
    project = "project(p C)\nadd_compile_options(-Wall)\nadd_library(p a.c b.c)\n"
    Path("CMakeLists.txt").write_text("cmake_minimum_required(VERSION 3.16)\n" + project)
    subprocess.run(["cmake", "-GNinja", "-Bout"], check=True, capture_output=True)
    result = run("cc", "cmake", "--build", "out", "--", "-k0")
    assert counts(result) == (1, 3)
    assert all("|" in item["Detail"].splitlines()[-1] for item in result.data["Items"])


def test_a_shell_step_that_fails_after_warnings_is_quoted_and_has_no_count():
    write(a_c=faulty("a", 40), Makefile="CFLAGS = -Wall\nall: a.o\n\tcp absent.conf out\n")
    result = run("cc", "make")
    assert (result.error["Code"], counts(result)) == ("NativeFailed", (None, None))
    assert "absent.conf" in result.summary
    status, text = answer("make", "-B")
    assert status == 2 and "cp: cannot stat 'absent.conf'" in text and "0 errors" not in text


def test_warnings_leave_room_for_what_else_the_build_printed():
    write(a_c=faulty("a", 40), Makefile="CFLAGS = -Wall\ntest: a.o\n\t@echo 7 tests ran\n")
    status, text = answer("make", budget=2048)
    assert status == 0 and "40 warnings" in text and "\n7 tests ran\n" in text


def test_exec_says_in_which_folders_a_recursive_make_failed():
    for folder in ("lib", "app"):
        Path(folder).mkdir()
        Path(folder, "util.c").write_text(faulty("f", 60, errors=1))
        Path(folder, "Makefile").write_text("CFLAGS = -Wall\nall: util.o\n")
    write(Makefile=".PHONY: lib app\nall: lib app\nlib app:\n\t$(MAKE) -C $@\n")
    _, text = answer("make", "-k", budget=4096)
    assert "2 errors" in text and "lib] Error" in text and "app] Error" in text


@pytest.mark.needs("clang")
def test_clangs_limit_on_errors_is_counted_as_clang_counts_it():
    write(a_c=faulty("a", 0, errors=30))
    own = subprocess.run(["clang", "-c", "a.c"], capture_output=True, text=True).stderr
    result = run("cc", "clang", "-c", "a.c")
    assert f"{result.data['ErrorCount']} errors generated" in own
    assert "too many errors" in render(result, "text", 1024).decode()


@pytest.mark.needs("g++")
def test_each_missing_operator_is_a_kind_of_its_own():
    uses = "".join(f"p {operator} p;\n" for operator in ["<<"] * 5 + ["<"])
    write(a_cpp=f"struct P {{}};\nvoid f(P p) {{\n{uses}}}\n")
    assert places(run("cc", "g++", "-c", "a.cpp", max_items=2))[1] == ("a.cpp", 8, "error")


def test_a_progress_bar_is_no_part_of_a_path():
    assert places(reduce("cc", err(b"[ 10%] x\ra.c:1:1: error: x\n"))) == [("a.c", 1, "error")]


def test_what_make_and_others_say_is_no_diagnostic():
    recipe = '\techo "a.c:1:2: error: quoted" >/dev/null\n\t@echo "libtool: warning: relinking"\n'
    write(Makefile=f"all:\n\t@true\nall:\n{recipe}")  # make warns of the second recipe
    assert counts(run("cc", "make")) == (0, 0)


def test_what_the_linker_was_asked_to_list_is_no_error():
    write(a_c="int idle(void) { return 0; } int main(void) { return 0; }")
    flags = ["-ffunction-sections", "-Wl,--gc-sections,--print-gc-sections,-y,main"]
    assert counts(run("cc", "a.c", *flags)) == (0, 0)


def test_a_file_that_is_compiled_twice_counts_twice_and_is_shown_once():
    write(a_c=faulty("a", 2))
    result = run("cc", "-Wall", "-fsyntax-only", "a.c", "a.c", max_items=2)
    assert counts(result) == (0, 4) and len(set(places(result))) == 2
    write(b_c=faulty("b", 1))
    result = run("cc", "-Wall", "-fsyntax-only", "a.c", "a.c", "b.c", max_items=3)
    assert len(set(places(result))) == 3


@pytest.mark.parametrize(("locale", "language"), [("de_DE.UTF-8", "en"), ("en_GB.UTF-8", "")])
def test_english_is_asked_for_only_where_the_locale_has_another_language(
    locale, language, monkeypatch
):
    monkeypatch.setenv("LANG", locale)
    run("cc", "sh", "-c", 'printf %s "$LANGUAGE" > language')
    assert Path("language").read_text() == language


@pytest.mark.parametrize(
    "printed",
    [
        "m.c:2:2: Warnung: #warning hi [-Wcpp]\n",
        "m.c:1:20: Fehler: »nope« nicht deklariert\n    1 | int x = nope;\n",
        "f1.c:f2.c:1:19: warning: unused variable 'u0'\n",
        "a.c:1:2: warning: b.c:3:4: warning: one\ntwo\n" + "1 warning generated.\n" * 2,
        '[{"kind": "warning", "locations": []}]\n',
    ],
)
def test_another_language_mixed_lines_and_json_are_unsupported(printed):
    assert reduce("cc", err(printed.encode())).outcome == "Unsupported"


def test_a_flag_that_changes_the_form_is_refused():
    envelope = json.loads(render(run("cc", "make", "CFLAGS=-g -fdiagnostics-format=json")))
    assert envelope["Outcome"] == "Unsupported" and "format=json" in envelope["Summary"]


@pytest.mark.needs("make", "gcc")
def test_exec_shows_a_failed_step_beside_a_compile_error_and_many_warnings():
    unused = "".join(f"int v{n};\n" for n in range(50))
    write(m_c=f"int f(void) {{\n{unused}return nope; }}\n")
    Path("Makefile").write_text("all: m.o copy\ncopy:\n\tcp absent.png out\n")
    status, text = answer("make", "-k", "CC=gcc", "CFLAGS=-Wall")
    assert status == 2 and "undeclared" in text and "cannot stat 'absent.png'" in text


def read(text, exit_code=1):
    return reduce("cc", out(text.encode()), ending=Ending(How.EXITED, exit_code))


WARNING = "a.c:2:7: warning: declaration of 'x' shadows a parameter [-Wshadow]\n"


@pytest.mark.parametrize(
    "printed",
    [
        WARNING.replace(": warning: ", ":\N{NO-BREAK SPACE}warning:\N{NO-BREAK SPACE}"),
        WARNING.replace("\n", "  \n"),
        f"C/C++: {WARNING}",
        f"a.py:1:1: error: no  [misc]\n{WARNING}E   b.c:1:1: warning: quoted [-Wall]\n",
        f'{WARNING}t.cc:4: Failure\nt.cpp:3: error: in "x": check failed\n',
        f"{WARNING}a.ts(1,7): error TS2322: no\n",
    ],
    ids=["no-break space", "spaces after", "Gradle", "mypy and pytest", "test runners", "tsc"],
)
def test_a_warning_is_the_same_whatever_stands_around_it(printed):
    assert read(printed, 0).data == read(WARNING, 0).data
    assert read(printed, 0).data["ByCode"] == {"-Wshadow": 1}


def test_a_path_may_have_a_drive():
    result = read(
        "C:\\src\\a.c: In function 'f':\r\nC:\\src\\a.c:3:1: error: no\r\n"
        "C:/mingw/bin/ld.exe: C:\\src\\b.c:9: undefined reference to `g'\r\n"
        "collect2.exe: error: ld returned 1 exit status\r\n"
    )
    assert places(result) == [("C:\\src\\a.c", 3, "error"), ("C:\\src\\b.c", 9, "error")]


def test_msbuild_has_its_own_counts_though_it_repeats_each_diagnostic():
    lines = [
        r"C:\My (x86)\a.c(3,1): error C2065: 'x': undeclared identifier [C:\p\a.vcxproj]",
        r"C:\p\a.c(5): warning C4101: 'y': unreferenced local variable [C:\p\a.vcxproj]",
        r"a.obj : error LNK2019: unresolved external symbol g [C:\p\a.vcxproj]",
        r"LINK : fatal error LNK1104: cannot open file 'm.lib' [C:\p\a.vcxproj]",
        r"/p/A.cs(7,20): error CS1002: ; expected [/p/a.csproj::TargetFramework=net8.0]",
    ]
    note = r"C:\p\a.h(1,5): message : see declaration of 'g' [C:\p\a.vcxproj]"
    build = [*(f"     1>{line}" for line in lines), note, "", "Build FAILED.", ""]
    printed = "\r\n".join([*build, *(f"  {line}" for line in lines), "    1 Warning(s)", ""])
    result = read(printed + "    4 Error(s)\r\n")
    first, *_, link, last = result.data["Items"]
    assert counts(result) == (4, 1) and (link["Path"], link["Code"]) == (None, "LNK1104")
    assert (first["Path"], first["Line"], first["Column"]) == (r"C:\My (x86)\a.c", 3, 1)
    assert (last["Message"], last["Code"]) == ("; expected", "CS1002")
    assert last["Detail"] == r"C:\p\a.h(1): note: see declaration of 'g'"
    assert counts(read(printed + "    5 Error(s)\r\n")) == (None, None)


@pytest.mark.parametrize(("flags", "gone"), [([], False), (["-k"], True)])
def test_errors_in_files_that_make_did_not_reach_are_not_called_gone(flags, gone):
    write(a_c="", b_c=faulty("b", 0, errors=1), Makefile="all: a.o b.o\n")
    answer("make", *flags)
    write(a_c=faulty("a", 0, errors=1), b_c="")
    Path("a.o").unlink()
    _, text = answer("make", *flags)
    assert "1 new" in text and ("1 gone" in text) == gone
