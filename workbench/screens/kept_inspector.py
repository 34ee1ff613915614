"""The inspector on a kept run, where the envelope is compared with the one that the agent got."""

from textual.app import ComposeResult

from engine.authoring.loading import name_of
from engine.result.errors import InvalidRequest
from workbench.catalog import catalog
from workbench.screens.choice import Choice
from workbench.screens.help import key
from workbench.screens.inspector import Inspector
from workbench.session.commands import companion_word
from workbench.session.kept_session import KeptSession
from workbench.widgets.notice_pane import NoticePane
from workbench.widgets.styler import tell
from workbench.widgets.told_pane import ToldPane


class KeptInspector(Inspector):
    BINDINGS = [
        key("C", "try_companion", "Try another companion on the same recording"),
        *Inspector.BINDINGS,
    ]
    session: KeptSession

    def __init__(self, session: KeptSession) -> None:
        super().__init__(session)
        self._told = ToldPane()

    def compose(self) -> ComposeResult:
        for widget in super().compose():
            if isinstance(widget, NoticePane):
                yield self._told
            yield widget

    def draw(self) -> None:
        session = self.session
        if session.against_told is not None:
            session.changes = None  # one comparison at a time, and the agent's matters more
        super().draw()
        # A fault comes first, and a small screen has room for one pane of notes.
        self._told.display = not session.has_run and not self.query_one(NoticePane).display
        self._told.show_session(session)

    async def action_try_companion(self) -> None:
        def chosen(name: str | None) -> None:
            try:
                if name:
                    self.session.try_companion(name)
            except InvalidRequest as error:
                tell(self.app, str(error), good=False)

        if self.session.has_run:
            tell(self.app, "The command was run again. Open the kept run anew.", good=False)
            return
        choices = {each.name: each.summary for each in catalog() if each.kind != "transform"}
        request = self.session.request
        path = companion_word(request)
        current = path if path in choices else name_of(request.companion)
        await self.app.push_screen(Choice("Try on the same recording", choices, current), chosen)

    async def action_save(self) -> None:
        if (why := self.session.found.unsavable) and not self.session.has_run:
            tell(self.app, why, good=False)
        else:
            await super().action_save()
