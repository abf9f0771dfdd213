import os
import sys

if __name__ == "__main__":
    # `python -m` puts the working directory first, where a user's file could hide a module that
    # the runner needs.
    if sys.path[0] == os.getcwd():
        del sys.path[0]

    from ._runner.command import main

    sys.exit(main())
