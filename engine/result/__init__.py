"""The Result of a run and what it is made of: data, previews, codes, errors and limits."""
