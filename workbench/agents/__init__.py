"""Puts `workbench exec` in front of coding agents: `setup`, `hook` and `mcp`."""
