"""The `walnut` command, which the wheel runs from the extension so that it holds the library once."""

import os
import signal
import sys

from walnut import _native, _passwords


def main() -> int:
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    for argument in sys.argv[1:]:  # The command hides them again in its own copy.
        _passwords.hidden(argument.partition("=")[2] if argument.startswith("--") else argument)
    return _native.main([os.fsencode(argument) for argument in sys.argv[1:]])


if __name__ == "__main__":
    sys.exit(main())
