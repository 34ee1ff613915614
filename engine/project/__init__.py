"""The project that a command runs in: its root, its workbench.toml, and whether it is trusted."""
