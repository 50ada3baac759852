"""Machine code that decodes the pages of Parquet columns.

It checks every length that it reads. For speed it may load and store up to `SLACK` bytes past the end of a buffer.
"""

SLACK = 256

# What a function gives in the place of a count.
DAMAGED, TOO_WIDE, UNSUPPORTED = -1, -2, -3
