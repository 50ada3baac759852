"""Errors on standard error."""

import sys

from sparksql.cli.control_codes import visible


def report(failure: Exception) -> None:
    message = "\n".join([str(failure), *getattr(failure, "__notes__", ())])
    if sys.stderr.isatty():
        from sparksql.cli.terminal import draw_error

        draw_error(message)
    else:
        print(visible(message), file=sys.stderr)
