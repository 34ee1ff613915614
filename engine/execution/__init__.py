"""From a request to a result: the process, framing, and the companion's hooks."""
