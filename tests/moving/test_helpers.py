import pyarrow as pa
import pytest

from sparksql import keyword_only, since
from sparksql.sql.pandas.types import from_arrow_schema, from_arrow_type, to_arrow_schema
from sparksql.sql.types import StructType, TimestampType


def test_a_schema_survives_arrow():
    schema = StructType.fromDDL("a int not null, b array<struct<c:timestamp not null>>, d map<string,timestamp_ntz>")
    assert from_arrow_schema(to_arrow_schema(schema)) == schema
    assert from_arrow_type(pa.timestamp("us"), prefer_timestamp_ntz=False) == TimestampType()


def test_keyword_only_notes_what_was_given():
    class Stage:
        @keyword_only
        @since("1.0")
        def __init__(self, size=1, name=None): ...

    assert Stage(size=2)._input_kwargs == {"size": 2}
    assert Stage.__init__.__doc__.endswith("1.0")
    with pytest.raises(TypeError):
        Stage(2)
