"""Real git repositories for the git companions' tests, cut off from this machine's settings."""

import json
import os
import subprocess

from engine import render, run

ISOLATED = {
    "GIT_CONFIG_GLOBAL": os.devnull,
    "GIT_CONFIG_NOSYSTEM": "1",
    **{f"GIT_{role}_NAME": "Example" for role in ("AUTHOR", "COMMITTER")},
    **{f"GIT_{role}_EMAIL": "example@example.invalid" for role in ("AUTHOR", "COMMITTER")},
}
GERMAN = {"LC_ALL": "C.UTF-8", "LANGUAGE": "de"}
AWKWARD_NAMES = [
    "plain.txt",
    "with space",
    " padded ",
    "new\nline",
    "x\n? forged",
    "café",
    "日本語",
    "tab\there",
    'quo"te',
    "back\\slash",
    "return\r",
    "-s",
    "x => y",
    "{a => b}",
    "a/x b/x",
    "deep/er/file",
]
AS_PEOPLE_SAVE = {
    "as printed": lambda data: data,
    "BOM": lambda data: b"\xef\xbb\xbf" + data,
    "CRLF": lambda data: data.replace(b"\n", b"\r\n"),
    "blank lines": lambda data: b"\n" + data + b"\n\n",
    "no last newline": lambda data: data.rstrip(b"\n"),
}


class Folder:
    def __init__(self, path):
        self.path = path
        self.env = {**ISOLATED, "GIT_CEILING_DIRECTORIES": str(path.parent)}
        path.mkdir(exist_ok=True)

    def write(self, name, content="text\n"):
        file = self.path / name
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(os.fsencode(content))

    def git(self, *args, check=True, input=b""):
        env = {**os.environ, **self.env}
        return subprocess.run(
            ["git", *args], cwd=self.path, env=env, capture_output=True, check=check, input=input
        ).stdout

    def words(self, *args):
        return self.git(*args).decode().split()

    def fields(self, *args):
        """What a command prints with -z."""
        return os.fsdecode(self.git(*args, check=False)).split("\0")[:-1]

    def run(self, companion, *args, env=None, **options):
        options.setdefault("cwd", self.path)
        return run(companion, *args, env={**self.env, **(env or {})}, **options)

    def read_saved(self, companion, output):
        saved = self.path.parent / "saved.txt"
        saved.write_bytes(output)
        return run(companion, input=saved)


class Repository(Folder):
    def __init__(self, path, *init_flags):
        super().__init__(path)
        self.git("init", "--template=", "--initial-branch=main", *init_flags)

    def commit(self, message="Change", files=None):
        for name, content in (files or {}).items():
            self.write(name, content)
        self.git("add", "--all")
        self.git("commit", "--allow-empty", "--allow-empty-message", "--message", message)

    def configured(self, settings):
        """The environment in which git has these settings."""
        env = {"GIT_CONFIG_COUNT": str(len(settings))}
        for index, (key, value) in enumerate(settings.items()):
            env |= {f"GIT_CONFIG_KEY_{index}": key, f"GIT_CONFIG_VALUE_{index}": value}
        return env

    def conflict(self, name):
        """Stop in a merge with `name` in conflict. Its last line merges cleanly."""
        middle = "same\n" * 10
        self.commit("Base", {name: f"base\n{middle}end\n"})
        self.git("switch", "--create", "other")
        self.commit("Theirs", {name: f"theirs\n{middle}new end\n"})
        self.git("switch", "main")
        self.commit("Ours", {name: f"ours\n{middle}end\n"})
        self.git("merge", "other", check=False)

    def scramble(self, random):
        """Commit awkwardly named files, then change them in every way and stage some of that."""

        def text():
            lines = ["-- a/x", "++ b/x", "@@ -1 +1 @@", "diff --git a/x b/x", "", " ", "\\ x", "é"]
            chosen = random.choices([*lines, "1\t1\tx", "dos\r", *"abcdef"], k=random.randrange(25))
            return "\n".join(chosen) + random.choice(["\n", "\n", "\n", "", "\0"])

        names = random.sample(AWKWARD_NAMES, len(AWKWARD_NAMES))
        tracked, spare = names[:9], names[9:]
        self.commit("Start", {name: text() for name in tracked})
        for stage in (True, False):
            for name in random.sample(tracked, 5):
                file = self.path / name
                if not file.is_file() or file.is_symlink():
                    continue
                action = random.choice(["edit", "edit", "delete", "rename", "chmod", "link"])
                if action == "edit":
                    self.write(name, text())
                elif action == "chmod":
                    file.chmod(0o755)
                elif action == "rename" and len(spare) > 2:
                    self.write(spare.pop(), file.read_bytes())
                if action in ("delete", "rename", "link"):
                    file.unlink()
                if action == "link":
                    file.symlink_to("nowhere")
            self.write(spare.pop(), text())
            if stage:
                self.git("add", "--all")


def smallest_envelope(result):
    return json.loads(render(result, budget=1024))
