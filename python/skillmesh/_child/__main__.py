import os
import sys

if __name__ == "__main__":
    # `python -m` puts the working directory first, where a user's file could hide a module that
    # the child needs. Loading a file of skills puts it back, last.
    if sys.path[0] == os.getcwd():
        del sys.path[0]

    from .host import main

    main()
