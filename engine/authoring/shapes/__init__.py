"""Companions that are finished but for reading one tool's output: Diagnostics and TestReport."""
