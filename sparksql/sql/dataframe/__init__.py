"""The DataFrame, put together from one class per topic."""

from sparksql.sql.dataframe.columns import ColumnMethods
from sparksql.sql.dataframe.combining import CombiningMethods
from sparksql.sql.dataframe.display import DisplayMethods
from sparksql.sql.dataframe.grouping import GroupingMethods
from sparksql.sql.dataframe.keeping import KeepingMethods
from sparksql.sql.dataframe.missing import DataFrameNaFunctions, MissingValueMethods
from sparksql.sql.dataframe.observing import ObservingMethods
from sparksql.sql.dataframe.reshaping import ReshapingMethods
from sparksql.sql.dataframe.rows import RowMethods
from sparksql.sql.dataframe.statistics import DataFrameStatFunctions, StatisticsMethods
from sparksql.sql.dataframe.to_rdd import RddMethods
from sparksql.sql.pandas.map_ops import PythonMethods

__all__ = ["DataFrame", "DataFrameNaFunctions", "DataFrameStatFunctions"]


class DataFrame(
    ColumnMethods,
    RowMethods,
    ReshapingMethods,
    CombiningMethods,
    GroupingMethods,
    MissingValueMethods,
    KeepingMethods,
    RddMethods,
    PythonMethods,
    StatisticsMethods,
    ObservingMethods,
    DisplayMethods,
):
    """A query whose names and types are checked. Methods give new DataFrames, and only actions run anything."""
