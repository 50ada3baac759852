"""PySpark's SQL, DataFrames and RDDs in Python, with no JVM."""
