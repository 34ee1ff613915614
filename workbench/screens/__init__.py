"""The app's screens: a file for each, and a folder for the inspector."""
