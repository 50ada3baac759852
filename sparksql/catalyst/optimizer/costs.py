"""Rough nanoseconds that the executor spends on one row."""

READ = 1.0  # for each number that is scanned
READ_TEXT = 8.0
PROBE = 1.0
MATCH = 4.0  # beyond the probe
BUILD = 15.0
BUILD_BYTE = 0.5
COMPARE_PAIR = 2.0  # in a join with no key
ACCUMULATE = 8.0
HASH_TEXT = 15.0  # for each key that is a string
NEW_GROUP = 30.0
