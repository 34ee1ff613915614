"""The command line and the app. It imports `engine`, never the reverse."""

# pytest's entry point is this package, not the module: a project's own `workbench` may hide ours,
# and pytest must not then fail for want of a module in it.
pytest_plugins = ["workbench.pytest_plugin"]
