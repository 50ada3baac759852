"""What PySpark code may ask of the JVM, and what to use instead."""

from __future__ import annotations

from typing import Any, NoReturn

from sparksql.errors.catalog import error, unsupported

_JAR_SETTINGS = ("spark.jars", "spark.jars.packages")
# Jars that add only what sparksql has of its own.
_BUILT_IN = ("aws-java-sdk", "awssdk", "hadoop-aws", "hadoop-common", "spark-avro", "spark-xml")


def jvm_attribute(name: str, advice: str) -> Any:
    """A property that raises an `AttributeError`, so that code which probes for it goes its other way."""

    def refuse(owner: object) -> NoReturn:
        raise error("JVM_ATTRIBUTE_NOT_SUPPORTED", name=name, advice=advice)

    return property(refuse)


def check_jars(key: str, text: str) -> None:
    for jar in map(str.strip, text.split(",")) if key in _JAR_SETTINGS else ():
        if jar and not any(known in jar for known in _BUILT_IN):
            raise unsupported(
                f"the jar {jar} in {key}, since it has no JVM. Remove the setting: formats and file systems come "
                "with sparksql's extras, and a Python UDF takes the place of a Java or Scala one"
            )
