"""One entry per SQL function, and the evaluator that runs their kernels."""
