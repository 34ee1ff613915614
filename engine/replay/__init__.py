"""Everything derived from a recording, without starting the native command again."""
