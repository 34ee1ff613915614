"""The JSON that envelopes are measured and written in: compact, in UTF-8."""

import json

_encode = json.JSONEncoder(ensure_ascii=False, separators=(",", ":"), check_circular=False).encode


def compact_json(value: object) -> bytes:
    """As orjson writes it. Importing orjson would be a fifth of a short run."""
    text = _encode(value)
    if "e-0" in text:  # the two spell a float under 0.0001 differently
        import orjson

        return orjson.dumps(value)
    return text.encode()
