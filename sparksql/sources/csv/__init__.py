"""CSV files. Their text is read and written by `sparksql.functions.families.csv`."""
