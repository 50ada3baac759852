"""Functions of CSV text."""
