"""`sparksql server` and `sparksql passwd`."""

from __future__ import annotations

import argparse
import sys
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from sparksql.errors import error

if TYPE_CHECKING:
    from sparksql.sql import SparkSession

# Generated code and Arrow take the GIL back after each call, and would wait 5 ms behind any thread that plans a query.
_SWITCH_SECONDS = 0.0005
_TIDY_SECONDS = 5


def _port(text: str) -> int:
    if not text.isdecimal() or int(text) > 65535:
        raise argparse.ArgumentTypeError(f"'{text}' is not a port number")
    return int(text)


def add_commands(commands: Any, setting: Callable[[str], tuple[str, str]]) -> None:
    server = commands.add_parser(
        "server",
        help="serve JDBC and Python clients",
        description="Speaks HiveServer2's protocol. By default it serves only you, on this machine.",
    )
    server.add_argument("--host", default="127.0.0.1", help="off loopback, it needs --password-file and --tls-cert")
    server.add_argument("--port", type=_port, default=10000, help="default: 10000; 0 is any free port")
    server.add_argument(
        "-i", "--init", action="append", default=[], metavar="FILE", help="statements to run first, such as CREATE VIEW"
    )
    server.add_argument("--password-file", metavar="FILE", help="serve only its users; see `sparksql passwd`")
    server.add_argument(
        "--allow-path",
        action="append",
        default=[],
        metavar="DIR",
        help="a folder that clients may reach; with this or --password-file, they reach no other",
    )
    server.add_argument("--tls-cert", metavar="FILE", help="a PEM certificate chain; clients must then use TLS")
    server.add_argument("--tls-key", metavar="FILE", help="its key, unless the certificate's file holds it")
    server.add_argument("--conf", type=setting, action="append", default=[], metavar="KEY=VALUE", help="a setting")
    server.add_argument("--master", help="local, local[N], local[*] (the default), dask://HOST:PORT, slurm or pbs")
    server.set_defaults(run=serve)

    passwd = commands.add_parser(
        "passwd",
        help="add a user to the server's password file",
        description="Sets a user's password, which it reads from the terminal or from standard input.",
    )
    passwd.add_argument("file", metavar="FILE", help="the password file; it is made if need be")
    passwd.add_argument("user", metavar="USER")
    passwd.add_argument("--delete", action="store_true", help="remove the user")
    passwd.set_defaults(run=change_password)


def change_password(arguments: argparse.Namespace) -> None:
    import getpass

    from sparksql.server import passwords

    if arguments.delete:
        return passwords.remove_user(arguments.file, arguments.user)
    if sys.stdin.isatty():
        try:
            password, again = getpass.getpass(f"Password for {arguments.user}: "), getpass.getpass("Once more: ")
        except EOFError:
            password = again = ""
        if password != again:
            raise error("INVALID_PASSWORD_FILE", path=arguments.file, problem="the two passwords differ")
    else:
        password = sys.stdin.readline().rstrip("\r\n")
    passwords.set_password(arguments.file, arguments.user, password)


def _session(arguments: argparse.Namespace) -> SparkSession:
    from sparksql.settings import core, server, ui
    from sparksql.sql import SparkSession

    given = dict(arguments.conf) | ({} if arguments.master is None else {core.MASTER.key: arguments.master})
    running = given.get(server.MAX_RUNNING.key, server.MAX_RUNNING.default_text)
    defaults = {core.SPARE_SLOTS.key: server.MAX_RUNNING.parse(running), ui.ENABLED.key: "true"}
    return SparkSession.builder.config(map=defaults | given).getOrCreate()


def _prepare(spark: SparkSession, scripts: list[str]) -> None:
    from sparksql.catalyst.parser import split_statements
    from sparksql.server.results import run_statement

    for path in scripts:
        try:
            with open(path, encoding="utf-8-sig") as file:
                text = file.read()
        except UnicodeDecodeError as failure:
            raise error("CANNOT_START_SERVER", problem=f"{path} is not UTF-8: {failure}") from None
        for statement in split_statements(text):
            run_statement(spark, statement, None, "init")
    run_statement(spark, "SELECT 1", None, "init")  # loads the engine, so that the first client does not wait for it


def serve(arguments: argparse.Namespace) -> None:
    import gc
    import logging
    import signal
    import threading

    import pyarrow as pa

    from sparksql.server.admission import Admission

    try:
        from sparksql.server.listener import Server
    except ModuleNotFoundError as missing:
        raise error("CANNOT_START_SERVER", problem=f"it needs {missing.name}. Install the `server` extra") from None

    logging.basicConfig(format="%(asctime)s %(message)s")
    admission = Admission(arguments.password_file, arguments.allow_path, arguments.tls_cert, arguments.tls_key)
    with _session(arguments) as spark, Server(spark, arguments.host, arguments.port, admission) as server:
        _prepare(spark, arguments.init)
        sys.setswitchinterval(_SWITCH_SECONDS)
        gc.freeze()
        stop, hurry = threading.Event(), threading.Event()
        for number in (signal.SIGTERM, signal.SIGINT):
            signal.signal(number, lambda *_: (hurry if stop.is_set() else stop).set())
        server.start()
        print(f"Serving {server.url}", flush=True)
        if (web_ui := spark._application.runtime.ui) is not None:
            print(f"Web UI: {web_ui.url}", flush=True)
        while not stop.wait(_TIDY_SECONDS):
            pa.default_memory_pool().release_unused()  # the allocator does this itself only while it is in use
        print("Stopping once the running statements have ended. A second signal cancels them.", file=sys.stderr)
        server.drain(hurry)
