"""For moving from PySpark: how its API compares with ours, and the fixtures of its test suites."""
