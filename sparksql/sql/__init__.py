"""PySpark's SQL surface."""
