"""Delta Lake. `deltalake` reads the log and commits to it, and the data files are read and written as any Parquet."""
