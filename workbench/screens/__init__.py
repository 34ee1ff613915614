"""One file a screen. Screens compose widgets and route messages; `session` does the work."""
