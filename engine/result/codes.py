"""The words that an envelope uses for how a run went. Programs match on them: only ever add."""

SUCCESS, FAILED, TIMEOUT, UNSUPPORTED = OUTCOMES = "Success", "Failed", "Timeout", "Unsupported"
WORST_FIRST = (TIMEOUT, FAILED, UNSUPPORTED, SUCCESS)

# Error codes, as the quiet format spells them. Timeout and Unsupported are codes too.
INVALID_REQUEST = "InvalidRequest"
LOAD_FAILED = "LoadFailed"
START_FAILED = "NativeStartOrReadFailed"
CANCELLED = "Cancelled"
CAPTURE_LIMIT = "CaptureLimit"
RECORD_LIMIT = "RecordLimit"
NATIVE_FAILED = "NativeFailed"
PARSER_FAILED = "ParserFailed"
TRANSFORMATION_FAILED = "TransformationFailed"
TASK_FAILED = "TaskFailed"

# Truncation reasons. CaptureLimit, RecordLimit and Timeout are reasons too.
ITEM_LIMIT = "ItemLimit"
FIELD_LIMIT = "FieldLimit"
OUTPUT_BUDGET = "OutputBudget"
SENSITIVE_DATA = "SensitiveData"
UNSUPPORTED_ENCODING = "UnsupportedEncoding"
UNRECOGNIZED_FORMAT = "UnrecognizedFormat"
FILTERED = "Filtered"
INTERMEDIATE_TRUNCATION = "IntermediateTruncation"
TASK_ITEM_LIMIT = "TaskItemLimit"
TASK_ISSUE_LIMIT = "TaskIssueLimit"
CHILDREN_ENDED = "ChildrenEnded"

# In the order that an envelope lists them. A companion's own notes follow.
ENGINE_REASONS = (
    ITEM_LIMIT,
    FIELD_LIMIT,
    OUTPUT_BUDGET,
    SENSITIVE_DATA,
    UNSUPPORTED_ENCODING,
    CAPTURE_LIMIT,
    RECORD_LIMIT,
    TIMEOUT,
    UNRECOGNIZED_FORMAT,
    FILTERED,
    INTERMEDIATE_TRUNCATION,
    TASK_ITEM_LIMIT,
    TASK_ISSUE_LIMIT,
    TRANSFORMATION_FAILED,
    CHILDREN_ENDED,
)
ARGUMENT_IGNORED = "ArgumentIgnored"  # a companion's own note, to which `exec` pays heed

CLAIMS = ("Complete", "AnswerComplete")  # keys by which data says that it answers the request

# Exit statuses of `workbench run`, where it has none of the native command's to pass on.
STATUS_FAILED = 1
STATUS_WRONG_CALL = 2
STATUS_TIMEOUT = 124
STATUS_NO_ANSWER = 125
STATUS_CANNOT_START = 126
STATUS_NO_PROGRAM = 127
STATUS_SIGNAL_BASE = 128

TEXT_PREFIX = "[wb]"  # starts every line of ours among a command's own
EXIT_CODE_UNKNOWN = " (exit code unknown)"
