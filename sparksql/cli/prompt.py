"""The prompt: reads statements from a person, and outlives their errors and Ctrl-C."""

from __future__ import annotations

import traceback

from prompt_toolkit import PromptSession
from prompt_toolkit.filters import is_searching
from prompt_toolkit.key_binding import KeyBindings, KeyPressEvent
from prompt_toolkit.styles import Style

from sparksql.catalyst.parser.lexer import split_statements, tokenize
from sparksql.cli.editing import SqlCompleter, SqlLexer
from sparksql.cli.failures import report
from sparksql.cli.formats import WRITERS
from sparksql.cli.history import PrivateHistory, history_path
from sparksql.cli.shell import Shell
from sparksql.cli.terminal import draw_error, draw_remark
from sparksql.errors import PySparkException
from sparksql.settings.ui import holds_secret
from sparksql.version import __version__

_PROMPT, _MORE = "sparksql> ", "        > "
_HELP = f"""\
A statement ends at ; and may take many lines.

  Tab            completes tables, columns, functions, settings and paths
  Up, Ctrl-R     recall and search earlier statements
  Alt-Enter      runs the text without a ;
  Ctrl-C         cancels the query, or drops the text
  exit, Ctrl-D   leave

  .format NAME   prints results as {", ".join(WRITERS)}
  .rows N        shows at most N rows of a result; 0 shows all
  source FILE;   runs the statements in a file
"""
# The terminal's own colors suit its background, whether that is light or dark.
_STYLE = {
    "prompt": "ansiyellow bold",
    "prompt-continuation": "ansibrightblack",
    "keyword": "ansiblue bold",
    "function": "ansicyan",
    "string": "ansigreen",
    "quoted": "ansigreen",
    "number": "ansimagenta",
    "comment": "ansibrightblack",
    "completion-menu": "bg:#3a3f4b #e4e7ec",
    "completion-menu.completion.current": "noreverse bg:#61afef #14161a",
    "completion-menu.meta.completion": "bg:#3a3f4b #a8b0be",
    "completion-menu.meta.completion.current": "bg:#61afef #14161a",
}


def _directive(text: str) -> list[str]:
    """The words of a line that is meant for the shell itself."""
    words = text.strip().removesuffix(";").lower().split()
    return words if words in (["exit"], ["quit"], ["help"]) or text.lstrip().startswith(".") else []


def is_complete(text: str) -> bool:
    """Whether it is blank, a directive, or ends in a `;` outside quotes, comments and `BEGIN ... END`."""
    if not text.strip() or _directive(text):
        return True
    ends = [token.key for token in tokenize(text)][-2:-1] == [";"]
    return ends and split_statements(f"{text}\nnext")[-1] == "next"


def _keys() -> KeyBindings:
    keys = KeyBindings()

    @keys.add("enter", filter=~is_searching)
    def _(event: KeyPressEvent) -> None:
        buffer = event.current_buffer
        if buffer.complete_state and buffer.complete_state.current_completion:
            buffer.complete_state = None
        elif is_complete(buffer.text):
            buffer.validate_and_handle()
        else:
            buffer.newline(copy_margin=False)

    return keys


def _obey(shell: Shell, directive: list[str]) -> None:
    match directive:
        case [".format", name] if name in WRITERS:
            shell.format = name
        case [".rows", count] if count.isdecimal() and len(count) < 10:
            shell.most_rows = int(count)
        case ["help" | ".help"]:
            print(_HELP)
        case _:
            draw_error(f"The shell takes .format {'|'.join(WRITERS)}, .rows N and .help.")


def run_prompt(shell: Shell) -> None:
    backend, shell.is_interactive = shell.backend, True
    session: PromptSession[str] = PromptSession(
        [("class:prompt", _PROMPT)],
        multiline=True,
        prompt_continuation=_MORE,
        lexer=SqlLexer(),
        completer=SqlCompleter(backend),
        complete_while_typing=False,
        history=PrivateHistory(history_path(), lambda text: holds_secret(text, backend.settings), draw_remark),
        key_bindings=_keys(),
        style=Style.from_dict(_STYLE),
        enable_suspend=True,
        reserve_space_for_menu=6,
    )
    welcome = f"sparksql {__version__}. End a statement with ; and type help for the keys."
    draw_remark(f"{welcome}\n{backend.greeting}".strip() + "\n")
    while True:
        try:
            try:
                text = session.prompt()
            except KeyboardInterrupt:
                continue
            directive = _directive(text)
            if directive in (["exit"], ["quit"], [".exit"], [".quit"]):
                return
            if directive:
                _obey(shell, directive)
            elif not shell.run_script(text):
                return
        except EOFError:
            return
        except KeyboardInterrupt:
            draw_remark("\nCancelled.\n")
        except (PySparkException, OSError) as failure:
            report(failure)
            print()
        except Exception:  # a fault of ours, which need not cost the user their views and caches
            draw_error(traceback.format_exc())
