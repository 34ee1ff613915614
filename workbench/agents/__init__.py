"""Puts `workbench exec` in front of coding agents: `shell`, `setup` and `mcp`."""
