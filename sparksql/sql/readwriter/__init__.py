"""`spark.read` and `df.write`."""

from sparksql.sql.readwriter.reader import DataFrameReader
from sparksql.sql.readwriter.table_writer import DataFrameWriterV2
from sparksql.sql.readwriter.writer import DataFrameWriter

__all__ = ["DataFrameReader", "DataFrameWriter", "DataFrameWriterV2"]
