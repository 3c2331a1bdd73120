"""The `walnut` command, which the wheel runs from the extension so that it holds the library once."""

import os
import signal
import sys

from walnut import _native, _passwords


def _own_command() -> list[str]:
    """Runs this command again. Unlike `-m walnut`, it searches this process's path, and not the current folder."""
    code = f"import sys; sys.path[:] = {sys.path!a}; from walnut.__main__ import main; sys.exit(main())"
    return [sys.executable, "-c", code]


def main() -> int:
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    for argument in sys.argv[1:]:  # The command hides them again in its own copy.
        _passwords.hidden(argument.partition("=")[2] if argument.startswith("--") else argument)
    return _native.main([*map(os.fsencode, sys.argv[1:])], [*map(os.fsencode, _own_command())])


if __name__ == "__main__":
    sys.exit(main())
