"""Operators on numbers, bits, dates, timestamps and intervals."""
