"""VARIANT: semi-structured values in the binary encoding that Spark and Parquet share."""
