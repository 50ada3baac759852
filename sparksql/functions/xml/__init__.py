"""XML elements as records, for files and for functions. The function entries import it on use."""
