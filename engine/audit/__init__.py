"""Replays a fixture under conditions that its author never recorded, to find where it misleads."""
