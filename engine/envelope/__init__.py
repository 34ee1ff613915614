"""From a result to an envelope: sanitize, lay out in a format, fit to a budget."""
