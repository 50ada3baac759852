"""Where the rows of a stream come from."""
