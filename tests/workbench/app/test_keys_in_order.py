from tests.workbench.app.driver import live, opened, warnings


async def test_a_command_typed_in_one_burst_runs_whole():
    async with opened() as app:
        await app.sees("Watch a pretend build")
        app.bursts(*"seq 45", "backspace", "enter")
        await app.sees("exit 0")
        assert app.session.command == "seq 4"


async def test_arguments_typed_right_after_choosing_a_companion_reach_it():
    warnings()
    async with opened() as app:
        await app.sees("Watch a pretend build")
        app.bursts(*"warnin", "enter", *"echo warning", "enter")
        await app.sees("exit 0")
        assert app.session.request[:2] == ("companions/warnings.py", ("echo", "warning"))


async def test_a_burst_passes_through_dialogs():
    async with opened(live(warnings(), "echo", "warning")) as app:
        await app.settles()
        app.bursts(*"2049", "backspace", "8", "enter", "o", "7", "enter", "f")
        await app.sees("─ Answer")
        assert app.session.envelope.pin.budget == 2048
        await app.until(lambda: app.session.request.options.max_items == 7)


async def test_enter_right_behind_tab_opens_the_first_item():
    async with opened(live(warnings(), "seq", "-f", "warning %g", "15")) as app:
        await app.studies()
        app.bursts("tab", "enter")
        await app.sees("State after 1 ")
