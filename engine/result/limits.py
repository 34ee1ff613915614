"""The limits on what a caller may ask for."""

from typing import NamedTuple

from engine.result.errors import InvalidRequest

MIB = 1024 * 1024


class Limit(NamedTuple):
    name: str
    default: int
    lowest: int
    highest: int

    def check(self, value: object) -> int:
        if type(value) is not int or not self.lowest <= value <= self.highest:
            raise InvalidRequest(
                f"{self.name} must be a whole number from {self.lowest:,} to {self.highest:,}, "
                f"not {value!r}."
            )
        return value


SMALLEST_BUDGET, LARGEST_BUDGET = 1024, 65_536
MOST_FINDINGS = 50_000  # that an answer folds and compares exactly
MAX_ITEMS = Limit("max-items", 20, 1, 1000)
# A stored run may have more, since `exec` holds enough short lines to fill its budget.
STORED_MAX_ITEMS = MAX_ITEMS._replace(highest=16_384)
SKIP = Limit("skip", 0, 0, 100_000)
RECORD_LIMIT = Limit("record-limit", 65_536, 1024, 16 * MIB)
CAPTURE_LIMIT = Limit("capture-limit", 4 * MIB, 1024, 256 * MIB)
TRANSFORM_CAPTURE_LIMIT = CAPTURE_LIMIT._replace(default=64 * MIB)  # a file cannot be narrowed
DEFAULT_TIMEOUT = 600
LONGEST_TIMEOUT = 86_400
REPORTS_LIMIT = 32 * MIB  # of the report files of one command
