"""What runs outside the app's process: the native command, and all of an author's code.

A recorder runs the command and writes the spool. An inspector reads the spool, as it grows, through
the companion and answers the app's questions. They are separate so that the inspector can be
killed and replaced at any moment without costing the recording. The app holds each by a
`Worker`. Nothing here imports Textual.
"""
