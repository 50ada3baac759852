"""The layout of a tape, which lists the values of some documents in the order of their text.

A value takes four 32-bit words, and its *node* is the place of the first. They hold its kind and its key, where its
text starts and ends, and the node that follows it and all that it holds. Node 0 stands for an absent value. Each
spelling of a key is listed once, on a second tape.
"""

from __future__ import annotations

import enum

HEAD, START, END, NEXT, WORDS = range(5)
SLOTS_PER_KEY, LEAD_WORDS = 2, 3
WORDS_PER_KEY = WORDS + SLOTS_PER_KEY + 2 * LEAD_WORDS  # its entry, a share of a hash table, and the scanner's leads
KIND_BITS = 4
KIND_MASK = (1 << KIND_BITS) - 1
DEEPEST = 1000
EXACT_DIGITS = 15  # a double holds every integer of this many
TAPE_FULL, KEYS_FULL = -1, -2
REPEATED = 1 << (1 << KIND_BITS)  # beside the bits of kinds: the key stands twice in one object


class Kind(enum.IntEnum):
    ABSENT = 0
    NULL = 1
    FALSE = 2
    TRUE = 3
    INTEGER = 4
    ODD_INTEGER = 5  # of more than `EXACT_DIGITS`, with leading zeros, or -0
    FRACTION = 6
    NON_NUMBER = 7  # NaN or an infinity
    EMPTY_STRING = 8
    STRING = 9
    ODD_STRING = 10  # may have escapes, control characters or single quotes
    BARE_NAME = 11  # its bounds lie one byte outside it, as if it had quotes
    ARRAY = 12
    OBJECT = 13
    DOCUMENT = 14  # holds the values of one text
    MALFORMED = 15  # a document that ends where its fault is, with the depth there in place of a key


class Allowed(enum.IntFlag):
    """Beyond standard JSON."""

    SINGLE_QUOTES = enum.auto()
    CONTROL_CHARACTERS = enum.auto()
    NON_NUMBERS = enum.auto()
    COMMENTS = enum.auto()
    BARE_NAMES = enum.auto()
    LEADING_ZEROS = enum.auto()
    ANY_ESCAPE = enum.auto()
    MANY_VALUES = enum.auto()  # otherwise whatever follows a document's first value is passed over


def bits_of(*kinds: Kind) -> int:
    return sum(1 << kind for kind in kinds)


NULLS = bits_of(Kind.ABSENT, Kind.NULL)
BOOLEANS = bits_of(Kind.FALSE, Kind.TRUE)
INTEGERS = bits_of(Kind.INTEGER, Kind.ODD_INTEGER)
FINITE_NUMBERS = INTEGERS | bits_of(Kind.FRACTION)
NUMBERS = FINITE_NUMBERS | bits_of(Kind.NON_NUMBER)
STRINGS = bits_of(Kind.EMPTY_STRING, Kind.STRING, Kind.ODD_STRING, Kind.BARE_NAME)
ARRAYS, OBJECTS, DOCUMENTS = bits_of(Kind.ARRAY), bits_of(Kind.OBJECT), bits_of(Kind.DOCUMENT)
CONTAINERS = ARRAYS | OBJECTS
VALUES = BOOLEANS | NUMBERS | STRINGS | CONTAINERS
NON_NUMBER_WORDS = ("NaN", "Infinity", "+Infinity", "-Infinity", "+INF", "-INF")
