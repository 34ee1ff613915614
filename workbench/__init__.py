"""The command line and the app. It imports `engine`, never the reverse."""
