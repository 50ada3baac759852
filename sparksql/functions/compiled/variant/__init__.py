"""Generated code that reads and writes variants. It is loaded by the kernels that use it."""
