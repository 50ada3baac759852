"""The algorithms. Each sends a function to cached blocks of rows, and gets back only sums."""
