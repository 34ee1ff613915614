"""The format `answer`: what an agent is told of a command, as one function of its recording.

    recording ──▶ skim ──▶ recognition ──▶ parts ──▶ comparison ──▶ outline ──▶ Answer
                  the whole   whose lines    what each   with the run   each cause     fitted to
                  and log's   are there      companion   before         once           any budget

`live.py` makes the recording for `workbench exec`. Everything else reads one.
"""
