"""The output of a run, recorded once, so that all else can be derived without the command.

recording        a run as data, and its replay
redact           takes the secrets out of one
recorder         makes one while the command runs
frames           its binary form, and the spool that holds it meanwhile
recording_file   its form in a fixture
store, kept_run  where runs are kept, and the files of each
replaying        a kept run as a recording again
lines, page      a kept run as `workbench show` prints it
"""
