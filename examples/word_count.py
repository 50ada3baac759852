"""The most frequent words in text files: `sparksql submit examples/word_count.py README.md`."""

import re
import sys
from operator import add

from pyspark import SparkContext

with SparkContext(appName="word count") as sc:
    words = sc.textFile(",".join(sys.argv[1:]) or __file__).flatMap(lambda line: re.findall(r"\w+", line.lower()))
    counts = words.map(lambda word: (word, 1)).reduceByKey(add)
    for word, count in counts.takeOrdered(10, key=lambda pair: (-pair[1], pair[0])):
        print(f"{count:6} {word}")
