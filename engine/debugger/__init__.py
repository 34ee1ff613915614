"""Time travel: a companion's state after any record, and what that record changed."""
