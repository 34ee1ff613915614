"""`git log`, one line a commit. It adds no limit or filter, and keeps git's order.

No commit can forge a line: git folds a subject into one, and a name ends at the first `<`.
"""

import re
from collections.abc import Sequence
from typing import Any

from engine import Capture, Companion, Preview, Record, Unsupported, counted, flags_in

FORMAT = "%H %aI %aN <%aE> %s"
EXPECTED = f"Expected the output of `git log --format='{FORMAT}'`"
FORM = ("--no-patch", "--no-color", "--no-show-signature", "--encoding=UTF-8")
COMMIT = re.compile(r"([0-9a-f]{40,64}) (\d+-\d\d-\d\dT\S+|%aI|) ([^<\0]*) <[^>]*> ?([^\0]*)")
NEXT_AFTER_CR = re.compile(r"\r[0-9a-f]{40,64} ")

# Flags that only say how to show the commits. They are left out.
DISPLAY = re.compile(
    r"-[psuz]|-[UX].*|--(oneline|pretty|format|encoding|show-signature|show-linear-break|log-size"
    r"|line-prefix|color.*|patch.*|unified|binary|raw|name-only|name-status|stat.*|numstat"
    r"|shortstat|dirstat.*|cumulative|summary|compact-summary|exit-code)(=.*)?",
    re.DOTALL,
)
# Flags that ask for more of each commit than an item holds. The answer says that it lacks that.
ASKS_FOR_MORE = re.compile(
    r"-[cpu]|-[LUX].*|--(patch.*|unified|binary|raw|name-only|name-status|stat|numstat|shortstat"
    r"|dirstat.*|cumulative|summary|compact-summary|cc|dd|remerge-diff|word-diff|color-words"
    r"|show-signature|notes|show-notes|decorate(?!=no)|source|parents|children|left-right|log-size"
    r"|cherry-mark|pretty|format)(=.*)?",
    re.DOTALL,
)
WITHIN_AN_ITEM = re.compile(r"--(pretty|format)=(oneline|(?=.*%)([^%]|%[Hhsn%]|%a[nNdDiIrst])*)")
TAKES_VALUE = (
    r"-[GILOS]|--(grep|grep-reflog|author|committer|glob|exclude|anchored|ignore-matching-lines"
    r"|skip-to|rotate-to|encoding|line-prefix|color-moved-ws|stat-.*(width|count))"
)
BUNDLE = r"-[abpsuwzDRW]\w"  # such as -pw
REFUSED = ("-h", "--help", "--help-all", "--output", "--check")


class GitLog(Companion):
    """Commits of a git repository."""

    command = ("git", "log")
    record_limit = 1024 * 1024  # a message with no blank line is all subject

    def __init__(self) -> None:
        self.repeats_merges = False
        self.ignored: list[str] = []
        self.last_hash = ""
        self.may_hold_more = False  # whether the first record reads as several commits
        self.commits = Preview()

    def argv(self, args: Sequence[str]) -> Sequence[str]:
        form, kept = [*FORM, f"--format={FORMAT}"], []
        for name, _, (flag, *rest) in flags_in(args, TAKES_VALUE, BUNDLE):
            if name in REFUSED:
                raise Unsupported(f"With {name}, git prints no list of commits. Leave it out.")
            if name in ("--no-mailmap", "--no-use-mailmap"):
                form.append(f"--format={FORMAT.replace('%aN', '%an')}")
            if ASKS_FOR_MORE.fullmatch(flag) and not WITHIN_AN_ITEM.fullmatch(flag):
                self.ignored.append(name)
                self.note("ArgumentIgnored")
            self.repeats_merges |= flag == "-m" or name == "--diff-merges"
            if flag == "--graph":
                form += ["--topo-order", "--parents"]  # all that it does besides drawing
            elif not DISPLAY.fullmatch(flag):
                kept += [flag, *rest]
        return [*self.command, *form, *kept]

    def on_record(self, record: Record) -> None:
        if not (commit := COMMIT.fullmatch(record.text.strip("\r"))):
            if record.text.strip():
                self.unrecognized(f"{EXPECTED}, not: {record.text}")
            return
        if not self.commits.total:
            self.may_hold_more = NEXT_AFTER_CR.search(commit[4]) is not None
        if self.repeats_merges:  # once for each parent that a search finds it to differ from
            if commit[1] == self.last_hash:
                return
            self.last_hash = commit[1]
        if self.commits.full:
            self.commits.skip()
        else:
            date = commit[2] if commit[2][:1].isdigit() else None  # a broken commit has none
            self.commits.add(
                {"Hash": commit[1], "Author": commit[3], "Date": date, "Subject": commit[4]}
            )

    def parse(self, capture: Capture) -> object:
        # A subject may hold a CR too, so this cannot simply be split.
        if self.may_hold_more and self.commits.total == 1:
            self.unrecognized(f"{EXPECTED}, but its lines end in CR alone. Save it with LF.")
        return {
            "CommitCount": capture.exact(self.commits.total),
            "Complete": capture.complete,
            "Items": self.commits,
        }

    def summarize(self, data: Any) -> str:
        count = self.commits.total
        commits = counted(count, "commit")
        if data["Complete"]:
            ignored = ", ".join(dict.fromkeys(self.ignored))
            return f"{commits}. Ignored: {ignored}." if ignored else f"{commits}."
        return f"The number of commits is unknown{f'; {commits} seen' if count else ''}."
