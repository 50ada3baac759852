# `docs/make_reference.py` writes this file from the source.
# fmt: off
# ruff: noqa
from typing import Any

from sparksql.sql.column import Column as Column
from sparksql.sql.functions.special import asc as asc
from sparksql.sql.functions.special import asc_nulls_first as asc_nulls_first
from sparksql.sql.functions.special import asc_nulls_last as asc_nulls_last
from sparksql.sql.functions.special import broadcast as broadcast
from sparksql.sql.functions.special import call_function as call_function
from sparksql.sql.functions.special import col as col
from sparksql.sql.functions.special import column as column
from sparksql.sql.functions.special import convert_timezone as convert_timezone
from sparksql.sql.functions.special import countDistinct as countDistinct
from sparksql.sql.functions.special import count_distinct as count_distinct
from sparksql.sql.functions.special import desc as desc
from sparksql.sql.functions.special import desc_nulls_first as desc_nulls_first
from sparksql.sql.functions.special import desc_nulls_last as desc_nulls_last
from sparksql.sql.functions.special import expr as expr
from sparksql.sql.functions.special import first as first
from sparksql.sql.functions.special import grouping as grouping
from sparksql.sql.functions.special import grouping_id as grouping_id
from sparksql.sql.functions.special import last as last
from sparksql.sql.functions.special import listagg_distinct as listagg_distinct
from sparksql.sql.functions.special import lit as lit
from sparksql.sql.functions.special import log as log
from sparksql.sql.functions.special import ltrim as ltrim
from sparksql.sql.functions.special import make_timestamp as make_timestamp
from sparksql.sql.functions.special import make_timestamp_ntz as make_timestamp_ntz
from sparksql.sql.functions.special import rtrim as rtrim
from sparksql.sql.functions.special import string_agg_distinct as string_agg_distinct
from sparksql.sql.functions.special import sumDistinct as sumDistinct
from sparksql.sql.functions.special import sum_distinct as sum_distinct
from sparksql.sql.functions.special import trim as trim
from sparksql.sql.functions.special import try_make_timestamp as try_make_timestamp
from sparksql.sql.functions.special import try_make_timestamp_ntz as try_make_timestamp_ntz
from sparksql.sql.functions.special import when as when
from sparksql.sql.pandas.functions import arrow_udf as arrow_udf
from sparksql.sql.pandas.functions import pandas_udf as pandas_udf
from sparksql.sql.python.tables import SkipRestOfInputTableException as SkipRestOfInputTableException
from sparksql.sql.udf import ArrowUDFType as ArrowUDFType
from sparksql.sql.udf import PandasUDFType as PandasUDFType
from sparksql.sql.udf import UserDefinedFunction as UserDefinedFunction
from sparksql.sql.udf import call_udf as call_udf
from sparksql.sql.udf import udf as udf
from sparksql.sql.udtf import AnalyzeArgument as AnalyzeArgument
from sparksql.sql.udtf import AnalyzeResult as AnalyzeResult
from sparksql.sql.udtf import OrderingColumn as OrderingColumn
from sparksql.sql.udtf import PartitioningColumn as PartitioningColumn
from sparksql.sql.udtf import SelectedColumn as SelectedColumn
from sparksql.sql.udtf import UserDefinedTableFunction as UserDefinedTableFunction
from sparksql.sql.udtf import arrow_udtf as arrow_udtf
from sparksql.sql.udtf import udtf as udtf

def abs(col: Any) -> Column:
    """A number or an interval without its sign."""
def acos(col: Any) -> Column:
    """The angle in radians that has this cosine."""
def acosh(col: Any) -> Column:
    """The inverse of `cosh`."""
def add_months(start: Any, months: Any) -> Column:
    """The date that is `months` later. A day that the new month lacks becomes its last."""
def aes_decrypt(input: Any, key: Any, mode: Any = ..., padding: Any = ..., aad: Any = ...) -> Column:
    """The reverse of `aes_encrypt`."""
def aes_encrypt(input: Any, key: Any, mode: Any = ..., padding: Any = ..., iv: Any = ..., aad: Any = ...) -> Column:
    """Encrypts with a key of 16, 24 or 32 bytes, in the mode GCM, CBC or ECB. Without `iv`, each row gets a random
    one."""
def aggregate(col: Any, initialValue: Any, merge: Any, finish: Any = ...) -> Column:
    """Merges each element in turn into `initialValue`, and gives the result or what `finish` makes of it."""
def any_value(col: Any, ignoreNulls: Any = ...) -> Column:
    """The first value to arrive, which may be NULL unless `ignorenulls` is true."""
def approxCountDistinct(col: Any, rsd: Any = ...) -> Column:
    """An estimate of the number of distinct values. `rsd` is its relative standard deviation, by default 0.05."""
def approx_count_distinct(col: Any, rsd: Any = ...) -> Column:
    """An estimate of the number of distinct values. `rsd` is its relative standard deviation, by default 0.05."""
def approx_percentile(col: Any, percentage: Any, accuracy: Any = ...) -> Column:
    """The least value that a fraction of the values do not exceed. It is exact, whatever the `accuracy`."""
def approx_top_k(col: Any, k: Any = ..., maxItemsTracked: Any = ...) -> Column:
    """The `k` most frequent values, NULL included, as structs of `item` and `count`. The counts are exact."""
def approx_top_k_accumulate(*args: Any, **kwargs: Any) -> Column: ...
def approx_top_k_combine(*args: Any, **kwargs: Any) -> Column: ...
def approx_top_k_estimate(*args: Any, **kwargs: Any) -> Column: ...
def array(*cols: Any) -> Column:
    """An array of the values, in their common type."""
def array_agg(col: Any) -> Column:
    """The values as an array. NULLs are left out, except with RESPECT NULLS."""
def array_append(col: Any, value: Any) -> Column:
    """Adds a value at the end."""
def array_compact(col: Any) -> Column:
    """The elements that are not NULL."""
def array_contains(col: Any, value: Any) -> Column:
    """Whether the array holds the value. It is NULL if the value is missing and an element is NULL."""
def array_distinct(col: Any) -> Column:
    """The elements, each once."""
def array_except(col1: Any, col2: Any) -> Column:
    """The elements that only the first array has, each once."""
def array_insert(arr: Any, pos: Any, value: Any) -> Column:
    """Adds a value at a position, counted from 1 or, if negative, from the end. NULLs fill any gap."""
def array_intersect(col1: Any, col2: Any) -> Column:
    """The elements that both arrays have, each once."""
def array_join(col: Any, delimiter: Any, null_replacement: Any = ...) -> Column:
    """The elements with `delimiter` between them. NULLs are left out unless they have a replacement."""
def array_max(col: Any) -> Column:
    """The largest element that is not NULL."""
def array_min(col: Any) -> Column:
    """The smallest element that is not NULL."""
def array_position(col: Any, value: Any) -> Column:
    """The position from 1 of the first element that equals the value, or 0."""
def array_prepend(col: Any, value: Any) -> Column:
    """Adds a value at the start."""
def array_remove(col: Any, element: Any) -> Column:
    """The array without the elements that equal `element`."""
def array_repeat(col: Any, count: Any) -> Column:
    """An array that holds the value `count` times."""
def array_size(col: Any) -> Column:
    """The number of elements."""
def array_sort(col: Any, comparator: Any = ...) -> Column:
    """The elements in ascending order with NULLs last, or with `x` before `y` where a comparator is negative."""
def array_union(col1: Any, col2: Any) -> Column:
    """The elements of either array, each once."""
def arrays_overlap(a1: Any, a2: Any) -> Column:
    """Whether the arrays share an element. It is NULL if only a NULL element leaves that open."""
def arrays_zip(*cols: Any) -> Column:
    """An array of structs, of which the nth holds the nth element of each array. Shorter arrays give NULLs."""
def ascii(col: Any) -> Column:
    """The code point of the first character, or 0 for an empty string."""
def asin(col: Any) -> Column:
    """The angle in radians that has this sine."""
def asinh(col: Any) -> Column:
    """The inverse of `sinh`."""
def assert_true(col: Any, errMsg: Any = ...) -> Column:
    """NULL if the condition is true. Otherwise it fails the query."""
def atan(col: Any) -> Column:
    """The angle in radians that has this tangent."""
def atan2(col1: Any, col2: Any) -> Column:
    """The angle in radians from the x axis to the point with y = `col1` and x = `col2`."""
def atanh(col: Any) -> Column:
    """The inverse of `tanh`."""
def avg(col: Any) -> Column:
    """The mean of the values that are not NULL."""
def base64(col: Any) -> Column:
    """The bytes in Base64, with a line break after every 76 characters."""
def bin(col: Any) -> Column:
    """The digits in base 2. A negative number is written in 64-bit two's complement."""
def bit_and(col: Any) -> Column:
    """The bitwise AND of the values that are not NULL."""
def bit_count(col: Any) -> Column:
    """How many bits are set in the value as a BIGINT."""
def bit_get(col: Any, pos: Any) -> Column:
    """One bit, counted from 0 at the lowest."""
def bit_length(col: Any) -> Column:
    """The number of bits."""
def bit_or(col: Any) -> Column:
    """The bitwise OR of the values that are not NULL."""
def bit_xor(col: Any) -> Column:
    """The bitwise XOR of the values that are not NULL."""
def bitmap_and_agg(col: Any) -> Column:
    """A bitmap with the bits that are set in all of the bitmaps."""
def bitmap_bit_position(col: Any) -> Column:
    """The position of an integer within its bitmap."""
def bitmap_bucket_number(col: Any) -> Column:
    """The number of the bitmap that an integer belongs in."""
def bitmap_construct_agg(col: Any) -> Column:
    """A bitmap in which the bits at these positions are set."""
def bitmap_count(col: Any) -> Column:
    """The number of bits that are set."""
def bitmap_or_agg(col: Any) -> Column:
    """A bitmap with the bits that are set in any of the bitmaps."""
def bitwiseNOT(col: Any) -> Column:
    """Flips every bit."""
def bitwise_not(col: Any) -> Column:
    """Flips every bit."""
def bool_and(col: Any) -> Column:
    """Whether all values that are not NULL are true."""
def bool_or(col: Any) -> Column:
    """Whether any value is true."""
def bround(col: Any, scale: Any = ...) -> Column:
    """Rounds to `scale` digits after the point. Halves go to the even neighbour."""
def btrim(str: Any, trim: Any = ...) -> Column:
    """Removes spaces, or the characters of `trim`, from both ends."""
def bucket(*args: Any, **kwargs: Any) -> Column: ...
def cardinality(col: Any) -> Column:
    """The number of elements or entries. With ANSI mode off, the size of NULL is -1."""
def cbrt(col: Any) -> Column:
    """The cube root."""
def ceil(col: Any, scale: Any = ...) -> Column:
    """Rounds up to a whole number, or to a decimal with `scale` digits after the point."""
def ceiling(col: Any, scale: Any = ...) -> Column:
    """Rounds up to a whole number, or to a decimal with `scale` digits after the point."""
def char(col: Any) -> Column:
    """The character whose code point is `n` modulo 256, or an empty string if `n` is negative."""
def char_length(str: Any) -> Column:
    """The number of characters in a string, or of bytes in a binary value."""
def character_length(str: Any) -> Column:
    """The number of characters in a string, or of bytes in a binary value."""
def chr(n: Any) -> Column:
    """The character whose code point is `n` modulo 256, or an empty string if `n` is negative."""
def coalesce(*cols: Any) -> Column:
    """The first argument that is not NULL."""
def collate(col: Any, collation: Any) -> Column:
    """The string with another collation, which overrules those of the strings that it meets."""
def collation(col: Any) -> Column:
    """The full name of the string's collation."""
def collect_list(col: Any) -> Column:
    """The values as an array. NULLs are left out, except with RESPECT NULLS."""
def collect_set(col: Any) -> Column:
    """The distinct values that are not NULL, as an array in no particular order."""
def collect_union(col: Any) -> Column:
    """The distinct elements of all the arrays, in no particular order."""
def concat(*cols: Any) -> Column:
    """Strings, binary values or arrays, one after the other. It is NULL if any of them is."""
def concat_ws(sep: Any, *cols: Any) -> Column:
    """Strings and the elements of arrays, with `sep` between them. NULLs are left out."""
def contains(left: Any, right: Any) -> Column:
    """Whether `right` occurs in `left`."""
def conv(col: Any, fromBase: Any, toBase: Any) -> Column:
    """Writes a 64-bit number in another base, from 2 to 36. The result has a sign only if `toBase` is negative."""
def corr(col1: Any, col2: Any) -> Column:
    """Pearson's correlation of the pairs in which neither value is NULL."""
def cos(col: Any) -> Column:
    """The cosine of an angle in radians."""
def cosh(col: Any) -> Column:
    """The hyperbolic cosine."""
def cot(col: Any) -> Column:
    """The cotangent of an angle in radians."""
def count(*col: Any) -> Column:
    """The number of rows in which no argument is NULL."""
def count_if(col: Any) -> Column:
    """The number of rows for which the condition is true."""
def count_min_sketch(*args: Any, **kwargs: Any) -> Column: ...
def counter_diff(value: Any, startTime: Any = ...) -> Column:
    """How much a counter has grown since its previous value. NULL after a reset: it fell, or `startTime` moved on."""
def covar_pop(col1: Any, col2: Any) -> Column:
    """The covariance of a whole population of pairs."""
def covar_samp(col1: Any, col2: Any) -> Column:
    """The covariance of a sample of pairs."""
def crc32(col: Any) -> Column:
    """The CRC-32 checksum."""
def create_map(*cols: Any) -> Column:
    """A map from keys and values in turn. Keys must differ, and none may be NULL."""
def csc(col: Any) -> Column:
    """The cosecant of an angle in radians."""
def cume_dist() -> Column:
    """The share of the partition's rows that do not sort after this one."""
def curdate() -> Column:
    """The date on which the query starts, in the session's time zone."""
def current_catalog() -> Column:
    """The name of the session's catalog, which is its only one."""
def current_database() -> Column:
    """The database in which names without a qualifier are looked up."""
def current_date() -> Column:
    """The date on which the query starts, in the session's time zone."""
def current_path() -> Column:
    """The schemas in which a function's name is looked up, in order."""
def current_schema() -> Column:
    """The database in which names without a qualifier are looked up."""
def current_time(precision: Any = ...) -> Column:
    """The time of day at which the query starts, in the session's time zone."""
def current_timestamp() -> Column:
    """The moment at which the query starts."""
def current_timezone() -> Column:
    """The session's time zone."""
def current_user() -> Column:
    """The user who logged in to the server, or else the account under which the engine runs."""
def date_add(start: Any, days: Any) -> Column:
    """The date that is `days` later."""
def date_diff(end: Any, start: Any) -> Column:
    """The number of days from `start` to `end`."""
def date_format(date: Any, format: Any) -> Column:
    """A date, timestamp or time as text, in a pattern of Java's letters such as `yyyy-MM-dd HH:mm:ss.SSS`."""
def date_from_unix_date(days: Any) -> Column:
    """The date that is so many days after 1970-01-01."""
def date_part(field: Any, source: Any) -> Column:
    """A field of a date, timestamp, time or interval."""
def date_sub(start: Any, days: Any) -> Column:
    """The date that is `days` earlier."""
def date_trunc(format: Any, timestamp: Any) -> Column:
    """The start of the timestamp's unit, from `year` down to `microsecond`. Other units give NULL."""
def dateadd(start: Any, days: Any) -> Column:
    """The date that is `days` later."""
def datediff(end: Any, start: Any) -> Column:
    """The number of days from `start` to `end`."""
def datepart(field: Any, source: Any) -> Column:
    """A field of a date, timestamp, time or interval."""
def day(col: Any) -> Column:
    """The day of the month."""
def dayname(col: Any) -> Column:
    """The first three letters of the day's English name."""
def dayofmonth(col: Any) -> Column:
    """The day of the month."""
def dayofweek(col: Any) -> Column:
    """The day of the week, from 1 for Sunday to 7 for Saturday."""
def dayofyear(col: Any) -> Column:
    """The day of the year, from 1."""
def days(*args: Any, **kwargs: Any) -> Column: ...
def decode(col: Any, *charset: Any) -> Column:
    """The text that bytes stand for in a character set."""
def degrees(col: Any) -> Column:
    """An angle in radians, as degrees."""
def dense_rank() -> Column:
    """Like `rank`, but with no gap after ties."""
def e() -> Column:
    """Euler's number."""
def element_at(col: Any, extraction: Any) -> Column:
    """A map's value for a key, or an array's element at a position, counted from 1 or, if negative, from the end."""
def elt(*inputs: Any) -> Column:
    """The nth of the other arguments, counting from 1."""
def encode(col: Any, charset: Any) -> Column:
    """The bytes of a string in US-ASCII, ISO-8859-1, UTF-8, UTF-16, UTF-16BE, UTF-16LE or UTF-32."""
def endswith(str: Any, suffix: Any) -> Column:
    """Whether the string ends with `suffix`."""
def equal_null(col1: Any, col2: Any) -> Column:
    """Whether the values are equal or both NULL. It is never NULL."""
def every(col: Any) -> Column:
    """Whether all values that are not NULL are true."""
def exists(col: Any, f: Any) -> Column:
    """Whether the lambda is true for some element. If not, a NULL among its values makes the result NULL."""
def exp(col: Any) -> Column:
    """Euler's number to this power."""
def explode(col: Any) -> Column:
    """One row per element of an array or map."""
def explode_outer(col: Any) -> Column:
    """One row per element of an array or map. An empty or NULL input gives one row of NULLs."""
def expm1(col: Any) -> Column:
    """`exp(col) - 1`, which stays accurate near zero."""
def extract(field: Any, source: Any) -> Column:
    """A field of a date, timestamp, time or interval."""
def factorial(col: Any) -> Column:
    """The product of the numbers from 1 to `col`, or NULL outside 0 to 20."""
def filter(col: Any, f: Any) -> Column:
    """The elements for which the lambda is true. A second parameter receives the element's index from 0."""
def find_in_set(str: Any, str_array: Any) -> Column:
    """The position from 1 of a string in a list separated by commas, or 0."""
def first_value(col: Any, ignoreNulls: Any = ...) -> Column:
    """The first value to arrive, which may be NULL unless `ignorenulls` is true."""
def flatten(col: Any) -> Column:
    """The elements of all the inner arrays, or NULL if one of those is NULL."""
def floor(col: Any, scale: Any = ...) -> Column:
    """Rounds down to a whole number, or to a decimal with `scale` digits after the point."""
def forall(col: Any, f: Any) -> Column:
    """Whether the lambda is true for all elements. Unless it is false for one, a NULL makes the result NULL."""
def format_number(col: Any, d: Any) -> Column:
    """A number with commas between thousands and `d` decimals, or in a pattern of `#`, `0`, `,` and `.`."""
def format_string(format: Any, *cols: Any) -> Column:
    """Fills the specifiers `%s`, `%d`, `%f`, `%e`, `%x`, `%o`, `%b` and `%c`, with flags, width and precision."""
def from_avro(data: Any, jsonFormatSchema: Any, options: Any = ...) -> Column:
    """Reads one Avro datum of a schema. The option `avroSchema` gives a later schema to read it as."""
def from_base32(col: Any) -> Column:
    """The bytes that Base32 text stands for. Characters outside its alphabet are skipped."""
def from_csv(col: Any, schema: Any, options: Any = ...) -> Column:
    """Reads one CSV record as a struct. What does not fit is NULL, unless `mode` is FAILFAST."""
def from_json(col: Any, schema: Any, options: Any = ...) -> Column:
    """Reads JSON text as a struct, an array or a map. What does not fit is NULL, unless `mode` is FAILFAST."""
def from_protobuf(*args: Any, **kwargs: Any) -> Column: ...
def from_unixtime(timestamp: Any, format: Any = ...) -> Column:
    """The time so many seconds after the start of 1970 in UTC, as text in the session's zone."""
def from_utc_timestamp(timestamp: Any, tz: Any) -> Column:
    """Moves a timestamp forward by the offset of `tz`, so that a time in UTC reads as the time there."""
def from_xml(col: Any, schema: Any, options: Any = ...) -> Column:
    """Reads an XML element as a struct. What does not fit is NULL, unless `mode` is FAILFAST."""
def get(col: Any, index: Any) -> Column:
    """The element at an index, counted from 0, or NULL."""
def get_json_object(col: Any, path: Any) -> Column:
    """The part of a JSON document at a path made of `$`, `.key`, `['key']`, `[0]` and `[*]`, or else NULL."""
def getbit(col: Any, pos: Any) -> Column:
    """One bit, counted from 0 at the lowest."""
def greatest(*cols: Any) -> Column:
    """The largest argument that is not NULL."""
def hash(*cols: Any) -> Column:
    """The 32-bit Murmur3 hash of the values."""
def hex(col: Any) -> Column:
    """A number, or the bytes of a string, as hexadecimal digits."""
def histogram_numeric(col: Any, nBins: Any) -> Column:
    """An approximate histogram with bins of uneven widths, as structs of a centre `x` and a height `y`."""
def hll_sketch_agg(*args: Any, **kwargs: Any) -> Column: ...
def hll_sketch_estimate(*args: Any, **kwargs: Any) -> Column: ...
def hll_union(*args: Any, **kwargs: Any) -> Column: ...
def hll_union_agg(*args: Any, **kwargs: Any) -> Column: ...
def hmac(key: Any, message: Any, algorithm: Any = ...) -> Column:
    """The HMAC of a message, by MD5, SHA-1, SHA-224, SHA-256, SHA-384 or SHA-512."""
def hour(col: Any) -> Column:
    """The hour, from 0 to 23."""
def hours(*args: Any, **kwargs: Any) -> Column: ...
def hypot(col1: Any, col2: Any) -> Column:
    """The square root of the sum of both squares, without overflow on the way."""
def ifnull(col1: Any, col2: Any) -> Column:
    """The first argument that is not NULL."""
def ilike(str: Any, pattern: Any, escapeChar: Any = ...) -> Column:
    """Like `like`, but capitals match small letters."""
def initcap(col: Any) -> Column:
    """Each word with a capital and then small letters. Only spaces separate words."""
def inline(col: Any) -> Column:
    """One row per struct, with a column per field."""
def inline_outer(col: Any) -> Column:
    """One row per struct, with a column per field. An empty or NULL input gives one row of NULLs."""
def input_file_block_length() -> Column:
    """The bytes in the piece of the file that holds the row, or -1 if it has no file."""
def input_file_block_start() -> Column:
    """The byte at which the piece of the file that holds the row begins, or -1 if it has no file."""
def input_file_name() -> Column:
    """The URI of the row's file, or an empty string if it has none."""
def instr(str: Any, substr: Any, start: Any = ..., occurrence: Any = ...) -> Column:
    """The position from 1 of `substr`, or 0. A negative `start` counts from the end and searches backwards."""
def is_valid_utf8(str: Any) -> Column:
    """Whether the string's bytes are valid UTF-8."""
def is_valid_variant(v: Any) -> Column:
    """Whether the bytes of the variant can be read."""
def is_variant_null(v: Any) -> Column:
    """Whether the variant holds JSON's null, which is not SQL's NULL."""
def isnan(col: Any) -> Column:
    """Whether the value is NaN. NULL is not."""
def isnotnull(col: Any) -> Column:
    """Whether the value is not NULL."""
def isnull(col: Any) -> Column:
    """Whether the value is NULL."""
def jaro_winkler_similarity(left: Any, right: Any) -> Column:
    """From 0 for strings with nothing in common to 1 for equal ones. A common beginning counts extra."""
def java_method(*args: Any, **kwargs: Any) -> Column: ...
def json_array_length(col: Any) -> Column:
    """The number of elements of a JSON array. Any other text gives NULL."""
def json_object_keys(col: Any) -> Column:
    """The keys of a JSON object. Any other text gives NULL."""
def json_tuple(col: Any, *fields: Any) -> Column:
    """One row, with the values of a JSON object under these keys."""
def kll_merge_agg_bigint(*args: Any, **kwargs: Any) -> Column: ...
def kll_merge_agg_double(*args: Any, **kwargs: Any) -> Column: ...
def kll_merge_agg_float(*args: Any, **kwargs: Any) -> Column: ...
def kll_sketch_agg_bigint(*args: Any, **kwargs: Any) -> Column: ...
def kll_sketch_agg_double(*args: Any, **kwargs: Any) -> Column: ...
def kll_sketch_agg_float(*args: Any, **kwargs: Any) -> Column: ...
def kll_sketch_get_n_bigint(*args: Any, **kwargs: Any) -> Column: ...
def kll_sketch_get_n_double(*args: Any, **kwargs: Any) -> Column: ...
def kll_sketch_get_n_float(*args: Any, **kwargs: Any) -> Column: ...
def kll_sketch_get_quantile_bigint(*args: Any, **kwargs: Any) -> Column: ...
def kll_sketch_get_quantile_double(*args: Any, **kwargs: Any) -> Column: ...
def kll_sketch_get_quantile_float(*args: Any, **kwargs: Any) -> Column: ...
def kll_sketch_get_rank_bigint(*args: Any, **kwargs: Any) -> Column: ...
def kll_sketch_get_rank_double(*args: Any, **kwargs: Any) -> Column: ...
def kll_sketch_get_rank_float(*args: Any, **kwargs: Any) -> Column: ...
def kll_sketch_merge_bigint(*args: Any, **kwargs: Any) -> Column: ...
def kll_sketch_merge_double(*args: Any, **kwargs: Any) -> Column: ...
def kll_sketch_merge_float(*args: Any, **kwargs: Any) -> Column: ...
def kll_sketch_to_string_bigint(*args: Any, **kwargs: Any) -> Column: ...
def kll_sketch_to_string_double(*args: Any, **kwargs: Any) -> Column: ...
def kll_sketch_to_string_float(*args: Any, **kwargs: Any) -> Column: ...
def kurtosis(col: Any) -> Column:
    """The kurtosis of a whole population, less that of a normal distribution. It is NULL if all values are equal."""
def lag(col: Any, offset: Any = ..., default: Any = ...) -> Column:
    """The value `offset` rows before this one in its window partition, or `default` if there is none."""
def last_day(date: Any) -> Column:
    """The last day of the date's month."""
def last_value(col: Any, ignoreNulls: Any = ...) -> Column:
    """The last value to arrive, which may be NULL unless `ignorenulls` is true."""
def lcase(str: Any) -> Column:
    """The string in small letters."""
def lead(col: Any, offset: Any = ..., default: Any = ...) -> Column:
    """The value `offset` rows after this one in its window partition, or `default` if there is none."""
def least(*cols: Any) -> Column:
    """The smallest argument that is not NULL."""
def left(str: Any, len: Any) -> Column:
    """The first `len` characters."""
def length(col: Any) -> Column:
    """The number of characters in a string, or of bytes in a binary value."""
def levenshtein(left: Any, right: Any, threshold: Any = ...) -> Column:
    """The fewest insertions, deletions and changes that turn one string into the other, or -1 above `threshold`."""
def like(str: Any, pattern: Any, escapeChar: Any = ...) -> Column:
    """Whether the whole string matches a pattern in which `%` stands for any characters and `_` for one."""
def listagg(col: Any, delimiter: Any = ...) -> Column:
    """The values that are not NULL, joined by the delimiter, in the order of `WITHIN GROUP (ORDER BY ...)`."""
def ln(col: Any) -> Column:
    """The natural logarithm, or NULL for zero and below."""
def localtime(precision: Any = ...) -> Column:
    """The time of day at which the query starts, in the session's time zone."""
def localtimestamp() -> Column:
    """The wall-clock time at which the query starts, in the session's time zone."""
def locate(substr: Any, str: Any, pos: Any = ...) -> Column:
    """The position from 1 of the first `substr` at or after `pos`, or 0."""
def log10(col: Any) -> Column:
    """The logarithm to base 10, or NULL for zero and below."""
def log1p(col: Any) -> Column:
    """`ln(1 + col)`, which stays accurate near zero."""
def log2(col: Any) -> Column:
    """The logarithm to base 2, or NULL for zero and below."""
def lower(col: Any) -> Column:
    """The string in small letters."""
def lpad(col: Any, len: Any, pad: Any = ...) -> Column:
    """Fills the start with `pad`, or with spaces, up to `len` characters. A longer string is cut."""
def make_date(year: Any, month: Any, day: Any) -> Column:
    """The date with these fields."""
def make_dt_interval(days: Any = ..., hours: Any = ..., mins: Any = ..., secs: Any = ...) -> Column:
    """The interval of so many days, hours, minutes and seconds."""
def make_interval(years: Any = ..., months: Any = ..., weeks: Any = ..., days: Any = ..., hours: Any = ..., mins: Any = ..., secs: Any = ...) -> Column:
    """The INTERVAL without units that has these fields."""
def make_time(hour: Any, minute: Any, second: Any) -> Column:
    """The time of day with these fields."""
def make_timestamp_ltz(years: Any, months: Any = ..., days: Any = ..., hours: Any = ..., mins: Any = ..., secs: Any = ..., timezone: Any = ...) -> Column:
    """Like `make_timestamp`, but always gives an instant."""
def make_valid_utf8(str: Any) -> Column:
    """The string, with U+FFFD in place of bytes that are not UTF-8."""
def make_ym_interval(years: Any = ..., months: Any = ...) -> Column:
    """The interval of so many years and months."""
def map_concat(*cols: Any) -> Column:
    """The entries of all the maps. No key may occur twice."""
def map_contains_key(col: Any, value: Any) -> Column:
    """Whether the map has the key."""
def map_entries(col: Any) -> Column:
    """The entries, as an array of structs with the fields `key` and `value`."""
def map_filter(col: Any, f: Any) -> Column:
    """The entries for whose key and value the lambda is true."""
def map_from_arrays(col1: Any, col2: Any) -> Column:
    """A map from an array of keys and an array of values."""
def map_from_entries(col: Any) -> Column:
    """A map from an array of structs that each hold a key and a value."""
def map_keys(col: Any) -> Column:
    """The keys, as an array."""
def map_values(col: Any) -> Column:
    """The values, as an array."""
def map_zip_with(col1: Any, col2: Any, f: Any) -> Column:
    """The lambda's value for each key of either map. It receives the key and both values, with NULL for one missing."""
def mask(col: Any, upperChar: Any = ..., lowerChar: Any = ..., digitChar: Any = ..., otherChar: Any = ...) -> Column:
    """Replaces capital letters, small letters, digits and the other characters. NULL keeps those of a class."""
def max(col: Any) -> Column:
    """The greatest value."""
def max_by(col: Any, ord: Any, k: Any = ...) -> Column:
    """The value in the row where `ord` is greatest, or an array of those in the `k` such rows."""
def md5(col: Any) -> Column:
    """The MD5 digest, in hexadecimal."""
def mean(col: Any) -> Column:
    """The mean of the values that are not NULL."""
def measure(*args: Any, **kwargs: Any) -> Column: ...
def median(col: Any) -> Column:
    """The middle value, or the mean of the two in the middle."""
def min(col: Any) -> Column:
    """The least value."""
def min_by(col: Any, ord: Any, k: Any = ...) -> Column:
    """The value in the row where `ord` is least, or an array of those in the `k` such rows."""
def minute(col: Any) -> Column:
    """The minute of the hour."""
def mode(col: Any = ..., deterministic: Any = ...) -> Column:
    """The most frequent value. Of several it is the least, or the first in the order of WITHIN GROUP."""
def monotonically_increasing_id() -> Column:
    """A unique, rising number: the partition's number in the upper 31 bits, and the row's place in it below."""
def month(col: Any) -> Column:
    """The month, from 1 to 12."""
def monthname(col: Any) -> Column:
    """The first three letters of the month's English name."""
def months(*args: Any, **kwargs: Any) -> Column: ...
def months_between(date1: Any, date2: Any, roundOff: Any = ...) -> Column:
    """The months from `date2` to `date1`, rounded to 8 decimals unless `roundOff` is false."""
def named_struct(*cols: Any) -> Column:
    """A struct from names and values in turn."""
def nanvl(col1: Any, col2: Any) -> Column:
    """`col1`, or `col2` in place of NaN."""
def negate(col: Any) -> Column:
    """A number or an interval with the other sign."""
def negative(col: Any) -> Column:
    """A number or an interval with the other sign."""
def next_day(date: Any, dayOfWeek: Any) -> Column:
    """The first later date that falls on a day of the week, named in English in full or by two or three letters."""
def now() -> Column:
    """The moment at which the query starts."""
def nth_value(col: Any, offset: Any, ignoreNulls: Any = ...) -> Column:
    """The value in the frame's row number `offset`, from 1, or NULL if the frame has fewer rows."""
def ntile(n: Any = ...) -> Column:
    """Which of `n` nearly equal parts of its partition the row is in, from 1. The first parts are the larger."""
def nullif(col1: Any, col2: Any) -> Column:
    """`col1`, or NULL if it equals `col2`."""
def nullifzero(col: Any) -> Column:
    """The value, or NULL in place of 0."""
def nvl(col1: Any, col2: Any) -> Column:
    """The first argument that is not NULL."""
def nvl2(col1: Any, col2: Any, col3: Any) -> Column:
    """`col2` if `col1` is not NULL, or else `col3`."""
def octet_length(col: Any) -> Column:
    """The number of bytes."""
def overlay(src: Any, replace: Any, pos: Any, len: Any = ...) -> Column:
    """Puts `replace` in the place of `len` characters from `pos`, by default as many as it has itself."""
def parse_json(col: Any) -> Column:
    """JSON text as a variant."""
def parse_url(url: Any, partToExtract: Any, key: Any = ...) -> Column:
    """The PROTOCOL, AUTHORITY, USERINFO, HOST, PATH, FILE, QUERY or REF of a URL, or one `key` of its QUERY."""
def percent_rank() -> Column:
    """The share of the partition's other rows that sort before this one."""
def percentile(col: Any, percentage: Any, frequency: Any = ...) -> Column:
    """The value at a fraction of the way through the sorted values, between two of them if need be."""
def percentile_approx(col: Any, percentage: Any, accuracy: Any = ...) -> Column:
    """The least value that a fraction of the values do not exceed. It is exact, whatever the `accuracy`."""
def percentile_cont(percentage: Any) -> Column:
    """Like `percentile`, for the key of `WITHIN GROUP (ORDER BY key)`."""
def percentile_disc(percentage: Any) -> Column:
    """The first key of `WITHIN GROUP (ORDER BY key)` that reaches the fraction."""
def pi() -> Column:
    """The ratio of a circle's circumference to its diameter."""
def pmod(dividend: Any, divisor: Any) -> Column:
    """The remainder, which is not negative if the divisor is positive."""
def posexplode(col: Any) -> Column:
    """One row per element of an array or map, with its position from 0."""
def posexplode_outer(col: Any) -> Column:
    """One row per element of an array or map, with its position from 0. An empty or NULL input gives one row of
    NULLs."""
def position(substr: Any, str: Any, start: Any = ...) -> Column:
    """The position from 1 of the first `substr` at or after `pos`, or 0."""
def positive(col: Any) -> Column:
    """The number or interval itself."""
def pow(col1: Any, col2: Any) -> Column:
    """`col1` to the power `col2`."""
def power(col1: Any, col2: Any) -> Column:
    """`col1` to the power `col2`."""
def printf(format: Any, *cols: Any) -> Column:
    """Fills the specifiers `%s`, `%d`, `%f`, `%e`, `%x`, `%o`, `%b` and `%c`, with flags, width and precision."""
def product(col: Any) -> Column:
    """The product of the values that are not NULL."""
def python_worker_logs(*args: Any, **kwargs: Any) -> Column: ...
def quarter(col: Any) -> Column:
    """The quarter of the year, from 1 to 4."""
def quote(col: Any) -> Column:
    """The string in single quotes, with a backslash before each of its own."""
def radians(col: Any) -> Column:
    """An angle in degrees, as radians."""
def raise_error(errMsg: Any) -> Column:
    """Fails the query with this message."""
def rand(seed: Any = ...) -> Column:
    """A random number from 0 up to 1. With a seed, each partition draws the numbers that it does in Spark."""
def randn(seed: Any = ...) -> Column:
    """A random number from the standard normal distribution, seeded as `rand` is."""
def random(seed: Any = ...) -> Column:
    """A random number from 0 up to 1. With a seed, each partition draws the numbers that it does in Spark."""
def randstr(length: Any, seed: Any = ...) -> Column:
    """A string of random digits and ASCII letters."""
def rank() -> Column:
    """One more than the number of rows that sort before this one. Ties leave a gap after them."""
def reduce(col: Any, initialValue: Any, merge: Any, finish: Any = ...) -> Column:
    """Merges each element in turn into `initialValue`, and gives the result or what `finish` makes of it."""
def reflect(*args: Any, **kwargs: Any) -> Column: ...
def regexp(str: Any, regexp: Any) -> Column:
    """Whether some part of the string matches the regular expression."""
def regexp_count(str: Any, regexp: Any) -> Column:
    """The number of matches."""
def regexp_extract(str: Any, pattern: Any, idx: Any = ...) -> Column:
    """What a group captures in the first match, or an empty string. Group 0 is the whole match."""
def regexp_extract_all(str: Any, regexp: Any, idx: Any = ...) -> Column:
    """What a group captures in each match."""
def regexp_instr(str: Any, regexp: Any, idx: Any = ...) -> Column:
    """The position from 1 of the first match, or 0. As in Spark, `idx` changes nothing."""
def regexp_like(str: Any, regexp: Any) -> Column:
    """Whether some part of the string matches the regular expression."""
def regexp_replace(string: Any, pattern: Any, replacement: Any, position: Any = ...) -> Column:
    """Replaces every match from `position` on. In the replacement, `$1` stands for the first group."""
def regexp_substr(str: Any, regexp: Any) -> Column:
    """The first match, or NULL if there is none or it is empty."""
def regr_avgx(y: Any, x: Any) -> Column:
    """The mean of `x` where `y` is not NULL."""
def regr_avgy(y: Any, x: Any) -> Column:
    """The mean of `y` where `x` is not NULL."""
def regr_count(y: Any, x: Any) -> Column:
    """The number of points, which are the rows where neither argument is NULL."""
def regr_intercept(y: Any, x: Any) -> Column:
    """The least-squares line's `y` where `x` is 0. It is NULL if all `x` are equal."""
def regr_r2(y: Any, x: Any) -> Column:
    """The share of the variance of `y` that the least-squares line explains. It is NULL if all `x` are equal."""
def regr_slope(y: Any, x: Any) -> Column:
    """The slope of the least-squares line. It is NULL if all `x` are equal."""
def regr_sxx(y: Any, x: Any) -> Column:
    """The sum of the squared deviations of `x`, where `y` is not NULL."""
def regr_sxy(y: Any, x: Any) -> Column:
    """The sum of the products of the deviations of `y` and `x`."""
def regr_syy(y: Any, x: Any) -> Column:
    """The sum of the squared deviations of `y`, where `x` is not NULL."""
def repeat(col: Any, n: Any) -> Column:
    """The string `n` times over."""
def replace(src: Any, search: Any, replace: Any = ...) -> Column:
    """Replaces or removes every occurrence of `search`."""
def reverse(col: Any) -> Column:
    """The characters, bytes or elements, from the last to the first."""
def right(str: Any, len: Any) -> Column:
    """The last `len` characters."""
def rint(col: Any) -> Column:
    """The nearest whole number, as a double. Halves go to the even one."""
def rlike(str: Any, regexp: Any) -> Column:
    """Whether some part of the string matches the regular expression."""
def round(col: Any, scale: Any = ...) -> Column:
    """Rounds to `scale` digits after the point. Halves go away from zero."""
def row_number() -> Column:
    """The row's place in its window partition, from 1."""
def rpad(col: Any, len: Any, pad: Any = ...) -> Column:
    """Fills the end with `pad`, or with spaces, up to `len` characters. A longer string is cut."""
def schema_of_avro(jsonFormatSchema: Any, options: Any = ...) -> Column:
    """The SQL type that an Avro schema stands for."""
def schema_of_csv(csv: Any, options: Any = ...) -> Column:
    """The type of a constant CSV record, as text that `from_csv` takes."""
def schema_of_json(json: Any, options: Any = ...) -> Column:
    """The type of a constant JSON document, as text that `from_json` takes."""
def schema_of_variant(v: Any) -> Column:
    """The type of what the variant holds."""
def schema_of_variant_agg(v: Any) -> Column:
    """The type that covers all the variants of a group."""
def schema_of_xml(xml: Any, options: Any = ...) -> Column:
    """The type of a constant XML element, as text that `from_xml` takes."""
def sec(col: Any) -> Column:
    """The secant of an angle in radians."""
def second(col: Any) -> Column:
    """The whole seconds of the minute."""
def sentences(string: Any, language: Any = ..., country: Any = ...) -> Column:
    """The words of each sentence, without the punctuation. The rules are the same for all languages."""
def sequence(start: Any, stop: Any, step: Any = ...) -> Column:
    """The integers, dates or timestamps from `start` to `stop`. The step is 1 or one day, up or down, unless given."""
def session_user() -> Column:
    """The user who logged in to the server, or else the account under which the engine runs."""
def session_window(timeColumn: Any, gapDuration: Any) -> Column:
    """The `start` and `end` of the row's session, as a key to group by. A session ends after a gap with no row."""
def sha(col: Any) -> Column:
    """The SHA-1 digest, in hexadecimal."""
def sha1(col: Any) -> Column:
    """The SHA-1 digest, in hexadecimal."""
def sha2(col: Any, numBits: Any) -> Column:
    """The SHA-2 digest of 224, 256, 384 or 512 bits, in hexadecimal. 0 stands for 256; other sizes give NULL."""
def shiftLeft(col: Any, numBits: Any) -> Column:
    """Moves the bits left. The distance counts modulo the number of bits."""
def shiftRight(col: Any, numBits: Any) -> Column:
    """Moves the bits right and keeps the sign. The distance counts modulo the number of bits."""
def shiftRightUnsigned(col: Any, numBits: Any) -> Column:
    """Moves the bits right, behind zeros. The distance counts modulo the number of bits."""
def shiftleft(col: Any, numBits: Any) -> Column:
    """Moves the bits left. The distance counts modulo the number of bits."""
def shiftright(col: Any, numBits: Any) -> Column:
    """Moves the bits right and keeps the sign. The distance counts modulo the number of bits."""
def shiftrightunsigned(col: Any, numBits: Any) -> Column:
    """Moves the bits right, behind zeros. The distance counts modulo the number of bits."""
def shuffle(col: Any, seed: Any = ...) -> Column:
    """The elements of an array in a random order."""
def sign(col: Any) -> Column:
    """-1.0, 0.0 or 1.0, for a negative, zero or positive number or interval."""
def signum(col: Any) -> Column:
    """-1.0, 0.0 or 1.0, for a negative, zero or positive number or interval."""
def sin(col: Any) -> Column:
    """The sine of an angle in radians."""
def sinh(col: Any) -> Column:
    """The hyperbolic sine."""
def size(col: Any) -> Column:
    """The number of elements or entries. With ANSI mode off, the size of NULL is -1."""
def skewness(col: Any) -> Column:
    """The skewness of a whole population. It is NULL if all values are equal."""
def slice(x: Any, start: Any, length: Any) -> Column:
    """`length` elements from position `start`. Positions count from 1, and negative ones from the end."""
def some(col: Any) -> Column:
    """Whether any value is true."""
def sort_array(col: Any, asc: Any = ...) -> Column:
    """The elements in ascending or descending order. NULL counts as the smallest."""
def soundex(col: Any) -> Column:
    """A letter and three digits that English names of a like sound share."""
def spark_partition_id() -> Column:
    """The number of the row's partition."""
def split(str: Any, pattern: Any, limit: Any = ...) -> Column:
    """The parts between the matches of a regular expression. A positive `limit` is the most parts to give."""
def split_part(src: Any, delimiter: Any, partNum: Any) -> Column:
    """The nth part between delimiters, from the end if `partNum` is negative, or an empty string."""
def sqrt(col: Any) -> Column:
    """The square root. That of a negative number is NaN."""
def st_asbinary(*args: Any, **kwargs: Any) -> Column: ...
def st_geogfromwkb(*args: Any, **kwargs: Any) -> Column: ...
def st_geomfromwkb(*args: Any, **kwargs: Any) -> Column: ...
def st_setsrid(*args: Any, **kwargs: Any) -> Column: ...
def st_srid(*args: Any, **kwargs: Any) -> Column: ...
def stack(*cols: Any) -> Column:
    """The values, laid out in `n` rows from left to right. NULLs fill what is left."""
def startswith(str: Any, prefix: Any) -> Column:
    """Whether the string begins with `prefix`."""
def std(col: Any) -> Column:
    """The standard deviation of a sample. It is NULL for fewer than two values."""
def stddev(col: Any) -> Column:
    """The standard deviation of a sample. It is NULL for fewer than two values."""
def stddev_pop(col: Any) -> Column:
    """The standard deviation of a whole population."""
def stddev_samp(col: Any) -> Column:
    """The standard deviation of a sample. It is NULL for fewer than two values."""
def str_to_map(text: Any, pairDelim: Any = ..., keyValueDelim: Any = ...) -> Column:
    """A map from a list of keys and values. Both delimiters are regular expressions."""
def string_agg(col: Any, delimiter: Any = ...) -> Column:
    """The values that are not NULL, joined by the delimiter, in the order of `WITHIN GROUP (ORDER BY ...)`."""
def struct(*cols: Any) -> Column:
    """A struct of the values. A field takes its column's name, or else is called `col1`, `col2` and so on."""
def substr(str: Any, pos: Any, len: Any = ...) -> Column:
    """`len` characters from position `pos`. Positions count from 1, and negative ones from the end."""
def substring(str: Any, pos: Any, len: Any = ...) -> Column:
    """`len` characters from position `pos`. Positions count from 1, and negative ones from the end."""
def substring_index(str: Any, delim: Any, count: Any) -> Column:
    """What precedes the nth delimiter, or if `count` is negative, what follows the nth from the end."""
def sum(col: Any) -> Column:
    """The sum of the values that are not NULL."""
def tan(col: Any) -> Column:
    """The tangent of an angle in radians."""
def tanh(col: Any) -> Column:
    """The hyperbolic tangent."""
def theta_difference(*args: Any, **kwargs: Any) -> Column: ...
def theta_intersection(*args: Any, **kwargs: Any) -> Column: ...
def theta_intersection_agg(*args: Any, **kwargs: Any) -> Column: ...
def theta_sketch_agg(*args: Any, **kwargs: Any) -> Column: ...
def theta_sketch_estimate(*args: Any, **kwargs: Any) -> Column: ...
def theta_union(*args: Any, **kwargs: Any) -> Column: ...
def theta_union_agg(*args: Any, **kwargs: Any) -> Column: ...
def time_bucket(bucket_size: Any, ts: Any, origin: Any = ...) -> Column:
    """The start of the bucket that holds `ts`. Buckets are counted from `origin`, by default the start of 1970."""
def time_diff(unit: Any, start: Any, end: Any) -> Column:
    """The whole units from `start` to `end`. A unit is HOUR, MINUTE, SECOND, MILLISECOND or MICROSECOND."""
def time_from_micros(col: Any) -> Column:
    """The time so many microseconds after midnight."""
def time_from_millis(col: Any) -> Column:
    """The time so many milliseconds after midnight."""
def time_from_seconds(col: Any) -> Column:
    """The time so many seconds after midnight."""
def time_to_micros(col: Any) -> Column:
    """The microseconds since midnight."""
def time_to_millis(col: Any) -> Column:
    """The milliseconds since midnight."""
def time_to_seconds(col: Any) -> Column:
    """The seconds since midnight."""
def time_trunc(unit: Any, time: Any) -> Column:
    """The time rounded down to a unit of `time_diff`."""
def timestamp_add(unit: Any, quantity: Any, ts: Any) -> Column:
    """Adds a number of units, from YEAR down to MICROSECOND."""
def timestamp_diff(unit: Any, start: Any, end: Any) -> Column:
    """The number of whole units from `start` to `end`, by the wall clock."""
def timestamp_micros(col: Any) -> Column:
    """The timestamp that is so many microseconds after the start of 1970 in UTC."""
def timestamp_millis(col: Any) -> Column:
    """The timestamp that is so many milliseconds after the start of 1970 in UTC."""
def timestamp_nanos(*args: Any, **kwargs: Any) -> Column: ...
def timestamp_seconds(col: Any) -> Column:
    """The timestamp that is so many seconds after the start of 1970 in UTC."""
def toDegrees(col: Any) -> Column:
    """An angle in radians, as degrees."""
def toRadians(col: Any) -> Column:
    """An angle in degrees, as radians."""
def to_avro(data: Any, jsonFormatSchema: Any = ...) -> Column:
    """The value as one Avro datum, of a schema or else of the one that its type stands for."""
def to_base32(col: Any) -> Column:
    """The bytes in Base32."""
def to_binary(col: Any, format: Any = ...) -> Column:
    """The bytes that text stands for in the format `hex`, which is the default, `base64` or `utf-8`."""
def to_char(col: Any, format: Any) -> Column:
    """A number in a format of `to_number`, a date in one of `date_format`, or bytes as `hex`, `base64` or `utf-8`."""
def to_csv(col: Any, options: Any = ...) -> Column:
    """A struct as one CSV record."""
def to_date(col: Any, format: Any = ...) -> Column:
    """Reads a date in a pattern of Java's letters, or with no `format` as a cast does."""
def to_json(col: Any, options: Any = ...) -> Column:
    """A struct, an array or a map as JSON text. A struct's NULL fields are left out."""
def to_number(col: Any, format: Any) -> Column:
    """Reads a decimal in a format of digits (`0`, `9`), commas, a point, `$` and a sign (`S`, `MI`, `PR`)."""
def to_protobuf(*args: Any, **kwargs: Any) -> Column: ...
def to_time(str: Any, format: Any = ...) -> Column:
    """Reads a time of day in a pattern of Java's letters, or with no `format` as a cast does."""
def to_timestamp(col: Any, format: Any = ...) -> Column:
    """Reads a timestamp in a pattern of Java's letters, or with no `format` as a cast does."""
def to_timestamp_ltz(timestamp: Any, format: Any = ...) -> Column:
    """Like `to_timestamp`, but always gives an instant."""
def to_timestamp_ntz(timestamp: Any, format: Any = ...) -> Column:
    """Like `to_timestamp`, but gives a wall-clock time and passes over any zone in the text."""
def to_unix_timestamp(timestamp: Any, format: Any = ...) -> Column:
    """The seconds since the start of 1970 in UTC. A string is read in the pattern `format`."""
def to_utc_timestamp(timestamp: Any, tz: Any) -> Column:
    """Moves a timestamp back by the offset of `tz`, so that a time there reads as the time in UTC."""
def to_varchar(col: Any, format: Any) -> Column:
    """A number in a format of `to_number`, a date in one of `date_format`, or bytes as `hex`, `base64` or `utf-8`."""
def to_variant_object(col: Any) -> Column:
    """An array, a struct or a map with string keys as a variant, in which structs and maps are objects."""
def to_xml(col: Any, options: Any = ...) -> Column:
    """A struct as an XML element. A field whose name begins with `_` is an attribute, and `_VALUE` is its text."""
def transform(col: Any, f: Any) -> Column:
    """The lambda's value for each element. A second parameter receives the element's index from 0."""
def transform_keys(col: Any, f: Any) -> Column:
    """The map with the lambda's value in place of each key. The new keys must differ, and none may be NULL."""
def transform_values(col: Any, f: Any) -> Column:
    """The map with the lambda's value in place of each value."""
def translate(srcCol: Any, matching: Any, replace: Any) -> Column:
    """Changes each character of `matching` to the one at its place in `replace`, or drops it if there is none."""
def trunc(date: Any, format: Any) -> Column:
    """The first day of the date's `year`, `quarter`, `month` or `week`. Other units give NULL."""
def try_add(left: Any, right: Any) -> Column:
    """`left + right`, or NULL on overflow."""
def try_aes_decrypt(input: Any, key: Any, mode: Any = ..., padding: Any = ..., aad: Any = ...) -> Column:
    """Like `aes_decrypt`, but NULL where that fails."""
def try_avg(col: Any) -> Column:
    """Like `avg`, but NULL on overflow."""
def try_divide(left: Any, right: Any) -> Column:
    """`left / right`, or NULL on overflow or if `right` is zero."""
def try_element_at(col: Any, extraction: Any) -> Column:
    """Like `element_at`, but a position outside the array gives NULL."""
def try_make_interval(years: Any = ..., months: Any = ..., weeks: Any = ..., days: Any = ..., hours: Any = ..., mins: Any = ..., secs: Any = ...) -> Column:
    """Like `make_interval`, but overflow gives NULL."""
def try_make_timestamp_ltz(years: Any, months: Any = ..., days: Any = ..., hours: Any = ..., mins: Any = ..., secs: Any = ..., timezone: Any = ...) -> Column:
    """Like `make_timestamp_ltz`, but a field out of range gives NULL."""
def try_mod(left: Any, right: Any) -> Column:
    """`left % right`, or NULL if `right` is zero."""
def try_multiply(left: Any, right: Any) -> Column:
    """`left * right`, or NULL on overflow."""
def try_parse_json(col: Any) -> Column:
    """Like `parse_json`, but text that is not JSON gives NULL."""
def try_parse_url(url: Any, partToExtract: Any, key: Any = ...) -> Column:
    """Like `parse_url`, but text that is not a URL gives NULL."""
def try_reflect(*args: Any, **kwargs: Any) -> Column: ...
def try_subtract(left: Any, right: Any) -> Column:
    """`left - right`, or NULL on overflow."""
def try_sum(col: Any) -> Column:
    """Like `sum`, but NULL on overflow."""
def try_to_binary(col: Any, format: Any = ...) -> Column:
    """Like `to_binary`, but text that does not fit gives NULL."""
def try_to_date(col: Any, format: Any = ...) -> Column:
    """Like `to_date`, but text that does not fit gives NULL."""
def try_to_number(col: Any, format: Any) -> Column:
    """Like `to_number`, but text that does not fit gives NULL."""
def try_to_time(str: Any, format: Any = ...) -> Column:
    """Like `to_time`, but text that does not fit gives NULL."""
def try_to_timestamp(col: Any, format: Any = ...) -> Column:
    """Like `to_timestamp`, but text that does not fit gives NULL."""
def try_url_decode(str: Any) -> Column:
    """Like `url_decode`, but a % that starts no escape gives NULL."""
def try_validate_utf8(str: Any) -> Column:
    """The string, or NULL if its bytes are not UTF-8."""
def try_variant_array_append(v: Any, path: Any, value: Any) -> Column:
    """Like `variant_array_append`, but gives NULL if the variant does not allow it."""
def try_variant_get(v: Any, path: Any, targetType: Any = ...) -> Column:
    """Like `variant_get`, but a value that cannot be cast gives NULL."""
def try_variant_insert(v: Any, path: Any, value: Any) -> Column:
    """Like `variant_insert`, but gives NULL if the variant does not allow it."""
def try_variant_set(v: Any, path: Any, value: Any, create_if_missing: Any = ...) -> Column:
    """Like `variant_set`, but gives NULL if the variant does not allow it."""
def tuple_difference_double(*args: Any, **kwargs: Any) -> Column: ...
def tuple_difference_integer(*args: Any, **kwargs: Any) -> Column: ...
def tuple_difference_theta_double(*args: Any, **kwargs: Any) -> Column: ...
def tuple_difference_theta_integer(*args: Any, **kwargs: Any) -> Column: ...
def tuple_intersection_agg_double(*args: Any, **kwargs: Any) -> Column: ...
def tuple_intersection_agg_integer(*args: Any, **kwargs: Any) -> Column: ...
def tuple_intersection_double(*args: Any, **kwargs: Any) -> Column: ...
def tuple_intersection_integer(*args: Any, **kwargs: Any) -> Column: ...
def tuple_intersection_theta_double(*args: Any, **kwargs: Any) -> Column: ...
def tuple_intersection_theta_integer(*args: Any, **kwargs: Any) -> Column: ...
def tuple_sketch_agg_double(*args: Any, **kwargs: Any) -> Column: ...
def tuple_sketch_agg_integer(*args: Any, **kwargs: Any) -> Column: ...
def tuple_sketch_estimate_double(*args: Any, **kwargs: Any) -> Column: ...
def tuple_sketch_estimate_integer(*args: Any, **kwargs: Any) -> Column: ...
def tuple_sketch_summary_double(*args: Any, **kwargs: Any) -> Column: ...
def tuple_sketch_summary_integer(*args: Any, **kwargs: Any) -> Column: ...
def tuple_sketch_theta_double(*args: Any, **kwargs: Any) -> Column: ...
def tuple_sketch_theta_integer(*args: Any, **kwargs: Any) -> Column: ...
def tuple_union_agg_double(*args: Any, **kwargs: Any) -> Column: ...
def tuple_union_agg_integer(*args: Any, **kwargs: Any) -> Column: ...
def tuple_union_double(*args: Any, **kwargs: Any) -> Column: ...
def tuple_union_integer(*args: Any, **kwargs: Any) -> Column: ...
def tuple_union_theta_double(*args: Any, **kwargs: Any) -> Column: ...
def tuple_union_theta_integer(*args: Any, **kwargs: Any) -> Column: ...
def typeof(col: Any) -> Column:
    """The name of the value's type."""
def ucase(str: Any) -> Column:
    """The string in capitals."""
def unbase64(col: Any) -> Column:
    """The bytes that Base64 text stands for. Characters outside its alphabet are skipped."""
def unhex(col: Any) -> Column:
    """The bytes that hexadecimal digits stand for, or NULL if there are other characters."""
def uniform(min: Any, max: Any, seed: Any = ...) -> Column:
    """A random number from `min` up to `max`, which is an integer if both of them are."""
def unix_date(col: Any) -> Column:
    """The number of days since 1970-01-01."""
def unix_micros(col: Any) -> Column:
    """The whole microseconds since the start of 1970 in UTC."""
def unix_millis(col: Any) -> Column:
    """The whole milliseconds since the start of 1970 in UTC."""
def unix_nanos(*args: Any, **kwargs: Any) -> Column: ...
def unix_seconds(col: Any) -> Column:
    """The whole seconds since the start of 1970 in UTC."""
def unix_timestamp(timestamp: Any = ..., format: Any = ...) -> Column:
    """Like `to_unix_timestamp`. With no argument, it gives the second at which the query starts."""
def unwrap_udt(col: Any) -> Column:
    """A value of a user-defined type, as the SQL value that stores it."""
def upper(col: Any) -> Column:
    """The string in capitals."""
def url_decode(str: Any) -> Column:
    """The reverse of `url_encode`."""
def url_encode(str: Any) -> Column:
    """The string as a value in a URL's query."""
def user() -> Column:
    """The user who logged in to the server, or else the account under which the engine runs."""
def uuid(seed: Any = ...) -> Column:
    """A random UUID, of version 4."""
def validate_utf8(str: Any) -> Column:
    """The string. It is an error if its bytes are not UTF-8."""
def var_pop(col: Any) -> Column:
    """The variance of a whole population."""
def var_samp(col: Any) -> Column:
    """The variance of a sample. It is NULL for fewer than two values."""
def variance(col: Any) -> Column:
    """The variance of a sample. It is NULL for fewer than two values."""
def variant_array_append(v: Any, path: Any, value: Any) -> Column:
    """The variant with a value added to the array at a path."""
def variant_delete(v: Any, *paths: Any) -> Column:
    """The variant without the fields or elements at the paths, which are applied in turn."""
def variant_explode(input: Any) -> Column:
    """One row of `pos`, `key` and `value` per field of an object or element of an array."""
def variant_explode_outer(input: Any) -> Column:
    """One row of `pos`, `key` and `value` per field of an object or element of an array. Any other input gives one row
    of NULLs."""
def variant_get(v: Any, path: Any, targetType: Any = ...) -> Column:
    """The value at a path such as `$.a[0]`, cast to `targetType` if that is given. A missing value is NULL."""
def variant_insert(v: Any, path: Any, value: Any) -> Column:
    """The variant with a new field or element at a path."""
def variant_set(v: Any, path: Any, value: Any, create_if_missing: Any = ...) -> Column:
    """The variant with a value put at a path."""
def variant_strip_nulls(v: Any, include_arrays: Any = ...) -> Column:
    """The variant without its null fields and, unless `include_arrays` is false, its null elements."""
def vector_avg(col: Any) -> Column:
    """The mean of vectors of one length. Those with a NULL element are left out."""
def vector_cosine_similarity(left: Any, right: Any) -> Column:
    """The cosine of the angle between two vectors, or NULL if either has no length."""
def vector_inner_product(left: Any, right: Any) -> Column:
    """The sum of the products of the elements."""
def vector_l2_distance(left: Any, right: Any) -> Column:
    """The Euclidean distance."""
def vector_norm(vector: Any, degree: Any = ...) -> Column:
    """The length of a vector, by the norm of degree 1, 2 or infinity."""
def vector_normalize(vector: Any, degree: Any = ...) -> Column:
    """The vector divided by its `vector_norm`, or NULL if that is 0."""
def vector_sum(col: Any) -> Column:
    """The sum of vectors of one length. Those with a NULL element are left out."""
def version() -> Column:
    """The version of Spark that sparksql follows, a space, and its own."""
def weekday(col: Any) -> Column:
    """The day of the week, from 0 for Monday to 6 for Sunday."""
def weekofyear(col: Any) -> Column:
    """The ISO week. Weeks begin on Monday, and the first holds the year's first Thursday."""
def width_bucket(v: Any, min: Any, max: Any, numBucket: Any) -> Column:
    """Which of equal buckets from `min` to `max` holds `v`: 0 before the first, `numBucket + 1` past the last."""
def window(timeColumn: Any, windowDuration: Any, slideDuration: Any = ..., startTime: Any = ...) -> Column:
    """The `start` and `end` of the window that holds the moment, as a key to group by."""
def window_time(windowColumn: Any) -> Column:
    """The last microsecond of a window."""
def xpath(xml: Any, path: Any) -> Column:
    """The values of the nodes at an XPath."""
def xpath_boolean(xml: Any, path: Any) -> Column:
    """Whether an XPath is true, or finds a node."""
def xpath_double(xml: Any, path: Any) -> Column:
    """The value of an XPath, or NaN if it is no number."""
def xpath_float(xml: Any, path: Any) -> Column:
    """The value of an XPath as a FLOAT, or NaN if it is no number."""
def xpath_int(xml: Any, path: Any) -> Column:
    """The value of an XPath as an INT, or 0 if it is no number."""
def xpath_long(xml: Any, path: Any) -> Column:
    """The value of an XPath as a BIGINT, or 0 if it is no number."""
def xpath_number(xml: Any, path: Any) -> Column:
    """The value of an XPath, or NaN if it is no number."""
def xpath_short(xml: Any, path: Any) -> Column:
    """The value of an XPath as a SMALLINT, or 0 if it is no number."""
def xpath_string(xml: Any, path: Any) -> Column:
    """The text of the first node at an XPath."""
def xxhash64(*cols: Any) -> Column:
    """The 64-bit xxHash of the values."""
def year(col: Any) -> Column:
    """The year."""
def years(*args: Any, **kwargs: Any) -> Column: ...
def zeroifnull(col: Any) -> Column:
    """The value, or 0 in place of NULL."""
def zip_with(left: Any, right: Any, f: Any) -> Column:
    """The lambda's value for the elements at each position. The shorter array is filled up with NULL."""
