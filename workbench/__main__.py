"""`python -m workbench`: the same as the `workbench` command, whatever the working directory."""

import os
import sys

# `-m` puts the working directory first on the path, where a user's own `engine` would hide ours.
if not sys.flags.safe_path and sys.path[0] != os.path.dirname(os.path.dirname(__file__)):
    del sys.path[0]

from companion_workbench import main

raise SystemExit(main())
