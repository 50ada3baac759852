"""The numbers that the compiled matcher of regular expressions reads. Here the code cache's key covers them."""

from __future__ import annotations

import enum

STEP_WORDS, TABLE_BYTES = 4, 256


class Action(enum.IntEnum):
    ONE = 0  # takes one of `members`
    MANY = 1  # takes from `least` to `most` of them, as many as it can
    MARK = 2  # notes the place, as the start or stop of a group
    FORK = 3  # goes on, and after a failure tries again from here, skipping `operand` steps
    JUMP = 4  # skips `operand` steps
    ACCEPT = 5
    START = 6
    END = 7
    LAST_LINE_END = 8
    WORD_EDGE = 9
    NO_WORD_EDGE = 10


class Answer(enum.IntEnum):
    """Whether a byte is a member."""

    NO = 0
    YES = 1
    UNKNOWN = 2
