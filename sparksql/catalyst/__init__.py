"""Types, expression and plan trees, the parser, the analyzer and the optimizer. Reads no data."""
