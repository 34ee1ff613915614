"""On a kept run: how the envelope differs from the one that the agent got."""

from engine.recording.kept_run import WHOLE
from workbench.session.kept_session import KeptSession
from workbench.widgets.differences import difference_entries
from workbench.widgets.pane import Pane, PaneLine
from workbench.widgets.run_rows import attention_lines
from workbench.widgets.styler import NOTABLE
from workbench.wording import counted


class ToldPane(Pane):
    def show_session(self, session: KeptSession) -> None:
        kept, changes = session.found.kept, session.against_told
        if changes is not None:
            how = counted(len(changes), "change") if changes else "no change"
            title = f"Against what the agent got · {how}"
        elif kept.shown == WHOLE:
            title = "The agent got the whole output"
        else:
            title = "The agent's run" if kept.shown else "The agent got no answer"
        notices = [PaneLine([(f"{NOTABLE} {each}", "warn")]) for each in session.found.notices]
        rest = difference_entries(changes) if changes else attention_lines(kept)
        self.show_or_shrink([*notices, *rest], title, "C another companion · s save")
