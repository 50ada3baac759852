"""The differences from Spark that `sql_tests.compare` is to expect, by their reason.

Each pattern is sought in the line that would be printed: function, kind, call, our outcome and Spark's, between tabs.
"""

KNOWN = {
    "Spark fails with an internal error": r"\taccepted\t.*\terror INTERNAL_ERROR$",
    "Spark rounds a decimal to 34 digits to change its sign, and overflows": (
        r"^(negative|abs|aggregate|reduce)\t.*9{38}.*\terror NUMERIC_VALUE_OUT_OF_RANGE"
    ),
    "An intermediate value overflows in Spark": (
        r"^pmod\tvalue\t.*(-2147483648|-9223372036854775808)|^timestamp\tvalue\t.*9{38}|make_timestamp.*, -2147483648"
        r"|make_timestamp.*\[-2147483648 \| NULL\]\)|make_timestamp.*\| 64 \| NULL\]\)|^regr_intercept\t.*E308"
    ),
    "Spark's interpreter reads a NULL argument as 0": r"^(element_at|levenshtein)\tvalue\t.*NULL",
    "The order of a set is not defined": r"^collect_(set|union)\tvalue",
    "Several rows or arguments fail, and another comes first": (
        r"^(div|element_at|map_from_arrays|make_timestamp\w*)\tcondition\t.*\|.*\|.*\||^map\tcondition.*NULL_MAP_KEY$"
    ),
    "We skip a failing operand that cannot change the result": r"^and\taccepted",
    "The time zone databases differ before 1900": r"^convert_timezone\tvalue.*0001-01-01",
    "Spark counts the stray bytes of malformed UTF-8 otherwise": r"^[lr]pad\tvalue.*X'00FF80'",
    "Java makes empty sentences of some punctuation after a full stop": r"^sentences\tvalue.*\[\]",
    "Spark passes the values through doubles": r"^(percentile_approx|histogram_numeric|vector_avg)\tvalue",
    "Spark counts equal maps as different, and picks any": r"^mode\tvalue.*map\(",
    "We refuse a malformed sample": r"^schema_of_xml\trefused.*MALFORMED_XML",
    "We answer where Spark refuses an argument": (
        r"^(lag|lead|nth_value|uuid|shuffle)\taccepted|^approx_count_distinct\taccepted.*parse_json"
    ),
    "Both refuse an invalid argument, under different conditions": (
        r"^(>>>?|if|collate|date|i?like|lag|nth_value|approx_top_k|current_time|time_diff|time_trunc|to_timestamp_ntz"
        r"|(try_)?to_binary|median|percentile\w*)\tcondition|PARSE_SYNTAX_ERROR\terror PARSE_EMPTY_STATEMENT"
    ),
    "An overflow in rounding has another subcondition": r"^(round|ceil|floor)\tcondition.*NUMERIC_VALUE_OUT_OF_RANGE",
    "We refuse it by name": r"\terror NOT_SUPPORTED_BY_SPARKSQL\t",
}
