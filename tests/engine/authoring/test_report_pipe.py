import os
import signal
import subprocess

from engine import REPORT_PIPE
from tests.support import is_running, wait_for


def launched(script, **options):
    command = [*REPORT_PIPE, "sh", "-c", script]
    return subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, **options)


def test_only_the_report_is_on_stdout_and_no_file_is_left(tmp_path):
    script = 'echo out; echo err >&2; echo "$OPTIONS" > "${1#--to=}"; exit 3'
    env = {**os.environ, "TMPDIR": str(tmp_path), "OPTIONS": "theirs"}
    words = [*REPORT_PIPE, "OPTIONS+= ours", "sh", "-c", script, "sh", "--to=$WORKBENCH_REPORT"]
    finished = subprocess.run(words, env=env, capture_output=True)
    assert (finished.stdout, finished.stderr) == (b"theirs ours\n", b"out\nerr\n")
    assert (finished.returncode, list(tmp_path.iterdir())) == (3, [])


def test_a_signal_is_passed_on():
    with launched("echo $$; exec sleep 60") as launcher:
        pid = int(launcher.stderr.readline())
        launcher.terminate()
        assert launcher.wait() == 128 + signal.SIGTERM
        wait_for(lambda: not is_running(pid))


def test_a_background_child_can_still_print_when_the_launcher_has_ended():
    script = "exec 3<&0; (read word <&3; echo $word) &"
    with launched(script, stdin=subprocess.PIPE) as launcher:
        assert launcher.wait() == 0
        assert launcher.communicate(b"later\n")[1] == b"later\n"
