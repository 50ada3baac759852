"""The web UI: a runtime's queries, jobs and storage, as pages and as JSON. Nothing else is imported until it starts."""

from __future__ import annotations

import threading

from sparksql.core.runtime import Runtime
from sparksql.settings import ui

_starting = threading.Lock()


def start(runtime: Runtime) -> str:
    """The UI's URL, which holds its token. It shows what starts from now on, and stops with the runtime."""
    with _starting:
        if runtime.ui is None:
            from sparksql.ui.server import WebUI

            runtime.ui = WebUI(runtime)
        return runtime.ui.url


def is_forbidden(runtime: Runtime) -> bool:
    return runtime.stopped or (runtime.settings.is_set(ui.ENABLED) and not runtime.settings[ui.ENABLED])


def start_if_enabled(runtime: Runtime) -> None:
    if runtime.settings[ui.ENABLED]:
        start(runtime)
