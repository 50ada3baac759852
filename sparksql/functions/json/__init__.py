"""JSON in bulk, for files and for functions. It needs compiled code, so the function entries import it on use."""
