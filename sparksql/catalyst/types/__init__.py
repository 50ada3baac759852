"""Spark's data types. These are also the public classes of `sparksql.sql.types`.

The engine never changes a type. Only users call `StructType.add`, so the API copies a schema that it takes or gives.
"""

from sparksql.catalyst.types.atomic import *  # noqa: F403
from sparksql.catalyst.types.nested import *  # noqa: F403
from sparksql.catalyst.types.parts import *  # noqa: F403
