"""Caches the errors of a log and asks several questions of them: `sparksql submit examples/log_mining.py [LOG]`.

A line holds a level, a service and a message, separated by tabs. Without a file, it makes up a log.
"""

import sys

from pyspark import SparkContext


def made_up_line(number):
    level = "ERROR" if number % 10 == 0 else "INFO"
    message = ("disk full", "timeout", "timeout", "bad request")[number // 10 % 4]
    return f"{level}\t{('web', 'billing', 'search')[number % 3]}\t{message}"


with SparkContext(appName="log mining") as sc:
    lines = sc.textFile(sys.argv[1]) if sys.argv[1:] else sc.range(120_000).map(made_up_line)
    errors = lines.filter(lambda line: line.startswith("ERROR")).map(lambda line: line.split("\t")[1:]).cache()
    print("errors:", errors.count())
    print("timeouts:", errors.filter(lambda fields: "timeout" in fields[1]).count())
    print("by service:", sorted(errors.countByKey().items()))
