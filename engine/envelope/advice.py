"""Sentences that envelopes carry: what each reason means, and what a reader should do next.

They have to fit the smallest budget. Fixtures hold them, so a changed word fails users' checks.
"""

from collections.abc import Callable

from engine.envelope.contents import Contents
from engine.result import codes
from engine.result.limits import MAX_ITEMS

CURES = {
    codes.INVALID_REQUEST: "Correct the call.",
    codes.LOAD_FAILED: "Mend the companion's file.",
    codes.UNSUPPORTED: "Change the arguments, or use the native command.",
    codes.START_FAILED: "Check the program and the directory.",
    codes.CANCELLED: "Run it again for a whole answer.",
    codes.TIMEOUT: "Narrow the request or raise the timeout.",
    codes.CAPTURE_LIMIT: "Narrow the request or raise the capture limit.",
    codes.RECORD_LIMIT: "Narrow the request or raise the record limit.",
    codes.NATIVE_FAILED: "Fix what the command reported, then rerun.",
    codes.PARSER_FAILED: "Check the arguments and the companion against the output.",
    codes.TRANSFORMATION_FAILED: "Correct the filter or map.",
    codes.TASK_FAILED: "Fix the first issue or the script error, then rerun.",
}
_WORDS = {
    codes.ITEM_LIMIT: "A list was cut by the item limit.",
    codes.FIELD_LIMIT: "A long value was cut.",
    codes.OUTPUT_BUDGET: "Details were cut to fit.",
    codes.SENSITIVE_DATA: "Secrets were redacted.",
    codes.UNSUPPORTED_ENCODING: "Bytes that are not UTF-8 read \\xNN.",
    codes.CAPTURE_LIMIT: "The output passed the capture limit.",
    codes.RECORD_LIMIT: "A record passed the record limit.",
    codes.TIMEOUT: "The deadline passed.",
    codes.UNRECOGNIZED_FORMAT: "Some output was not understood.",
    codes.FILTERED: "The filter said no, so no data is shown.",
    codes.INTERMEDIATE_TRUNCATION: "A step or map saw only part.",
    codes.TASK_ITEM_LIMIT: "The task's list was cut.",
    codes.TASK_ISSUE_LIMIT: "Not every step's issue is listed.",
    codes.TRANSFORMATION_FAILED: "The filter or map failed.",
    codes.CHILDREN_ENDED: "Processes that the command left running were ended.",
    codes.ARGUMENT_IGNORED: "What an argument asked for is not shown.",
}


def reason_in_words(reason: str, quote: Callable[[str], str] = str) -> str:
    return _WORDS.get(reason) or f"The companion notes: {quote(reason)}."


def next_step(contents: Contents) -> str:
    """It is the same at every budget that gives these contents."""
    reasons = set(contents.reasons)
    if contents.outcome != codes.SUCCESS:
        return "The analysis is incomplete. " + CURES.get(contents.code or "", "Read the error.")
    if contents.data_dropped and not contents.can_grow():
        return "No budget holds the data. Put long lists in a Preview, or map it smaller."
    if contents.data_dropped:
        return "The data did not fit. Raise the budget, map it smaller, or narrow the request."
    if codes.FILTERED in reasons:
        return "The filter said no. Change or remove it to see the data."
    if contents.result.declared_complete is False or not contents.result.complete:
        return "The data does not fully answer the request. Narrow or correct it."
    if codes.INTERMEDIATE_TRUNCATION in reasons:
        return "A step or map saw only some examples. Trust exact counts, not lengths of lists."
    if codes.ARGUMENT_IGNORED in reasons:
        return "An argument was ignored. For what it asks, use the native command."
    if not reasons.issubset(codes.ENGINE_REASONS):
        return "The companion cut something itself. Narrow the request to see it."
    if contents.lossy or reasons & {codes.ITEM_LIMIT, codes.TASK_ITEM_LIMIT, codes.OUTPUT_BUDGET}:
        return f"The count is exact: no rerun needed. {_way_to_more(contents)}"
    if codes.FIELD_LIMIT in reasons:
        return "A long value was cut. Narrow the request to read it whole."
    if not reasons.issubset((codes.SENSITIVE_DATA, codes.UNSUPPORTED_ENCODING)):
        return "Something was left out. Read the reasons before relying on the data."
    if reasons:
        return "Some text was redacted or escaped. Nothing else is missing: no rerun needed."
    return "Nothing was left out."


def _way_to_more(contents: Contents) -> str:
    lossy, reasons = contents.lossy, contents.reasons
    lacks_examples = contents.omitted or {codes.ITEM_LIMIT, codes.TASK_ITEM_LIMIT} & {*reasons}
    more = "For more examples" if lacks_examples else "For more detail"
    if codes.OUTPUT_BUDGET in reasons and contents.can_grow():
        return f"{more}, raise the budget."
    if codes.OUTPUT_BUDGET in reasons:
        return f"No budget shows more. {more}, narrow the request."
    full = [each for each in lossy if each.never_held]
    if not lossy or any(each.at_max_items and each.kept < MAX_ITEMS.highest for each in full):
        return f"{more}, raise max-items."
    if full:
        return f"No setting keeps more. {more}, narrow the request."
    return "For the items that were skipped, leave out --skip."
