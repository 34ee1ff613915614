"""The inspector's keys, in the order that help lists them."""

from textual.binding import Binding, BindingType

from workbench.screens.help import key

KEY_GROUPS: dict[str, list[Binding]] = {
    "The run": [
        key("r", "run", "Run the command again", "run"),
        key("x", "stop", "Stop the command and keep what has arrived"),
        key("s", "save", "Save the run as a fixture", "save"),
        key("e", "edit", "Edit the companion, at the failing line if any", "edit"),
        key("D", "debug", "Debug in pdb, at a breakpoint() or an exception"),
        key("i", "inject", "Inject a bad condition into the recording"),
        key("m", "shrink", "Shrink a failing recording to its minimum"),
        key("u", "restore", "Undo injecting and shrinking"),
    ],
    "The envelope": [
        key("left", "slide(-1)", "Lower the budget", "budget", "←→"),
        key("right", "slide(1)", "Raise the budget"),
        key(
            "left_square_bracket",
            "stage(-1)",
            "Lower the budget to where the envelope changes",
        ),
        key("right_square_bracket", "stage(1)", "Raise the budget to where the envelope changes"),
        key("b", "type_budget('')", "Type a budget (or just start on its digits)"),
        *(key(digit, f"type_budget('{digit}')", "") for digit in "123456789"),
        key("f", "format", "Switch the format", "format"),
        key("o", "options", "Change max-items, parameters, filter and map"),
        key("c", "cut_here", "Show the envelope had the run been cut off here"),
        key("w", "export", "Write the budget report, as HTML and Markdown"),
        key("y", "copy_envelope", "Copy the envelope"),
        key("Y", "copy_command", "Copy the equivalent workbench run line"),
    ],
    "The records": [
        key("j", "move(1)", "Next record"),
        key("k", "move(-1)", "Previous record"),
        key("down", "arrow(1)", "Next record, or line of the focused pane"),
        key("up", "arrow(-1)", "Previous record, or line of the focused pane"),
        key("pagedown", "page(1)", "A page on"),
        key("pageup", "page(-1)", "A page back"),
        key("g,home", "first", "First record"),
        key("G,end", "last", "Last record, and follow the stream"),
        key("number_sign", "go_to", "Go to a record by its number"),
        key("enter", "open", "Open a record, step or value; go to an item's record"),
        key("v", "filter", "List only suspect, ignored or changed records", "filter"),
    ],
    "Finding": [
        key("B", "blind_spot", "Next blind spot: a cause that the data misses", "blind spot"),
        key("slash", "find", "Find text in the records"),
        key("a", "find_change", "Next record that changed a chosen attribute"),
        key("exclamation_mark", "find_kind('stderr')", "Next record on stderr"),
        key("p", "find_kind('problem')", "Next problem: raised, clipped or unrecognized"),
        key("n", "find_again(False)", "Find the same again"),
        key("N", "find_again(True)", "Find the same, backwards"),
    ],
    "The screen": [
        Binding(
            "tab", "app.focus_next", show=False, tooltip="Focus the next pane, to select in it"
        ),
        key("z", "zoom", "Zoom the focused pane"),
        key("l", "log", "Show or hide the log"),
        key("t", "app.toggle_theme", "Switch between light and dark"),
        key("escape", "back", "Back: out of a zoom, pane, filter or step; then home"),
        key("question_mark", "help", "Show the keys", "help"),
        key("q", "quit", "Quit", "quit"),
    ],
}
INSPECTOR_KEYS: list[BindingType] = [binding for group in KEY_GROUPS.values() for binding in group]
