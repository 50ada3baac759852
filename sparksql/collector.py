"""Spares Python's garbage collector work that would free nothing."""

import gc


class collector_paused:
    """For making many objects that all stay alive, which the collector would walk again and again.

    It is no generator, since ending one makes an object, and that would start a collection at once.
    """

    def __init__(self, wanted: bool = True) -> None:
        self._pauses = wanted and gc.isenabled()

    def __enter__(self) -> None:
        if self._pauses:
            gc.disable()

    def __exit__(self, *failure: object) -> None:
        if self._pauses:
            gc.enable()
