"""Which files hold each word: `sparksql submit examples/inverted_index.py 'docs/*.md' cache spill`."""

import os
import re
import sys

from pyspark import SparkContext

pattern = sys.argv[1] if sys.argv[1:] else os.path.join(os.path.dirname(__file__), "*.py")


def postings(document):
    path, text = document
    return [(word, os.path.basename(path)) for word in set(re.findall(r"\w+", text.lower()))]


with SparkContext(appName="inverted index") as sc:
    index = sc.wholeTextFiles(pattern).flatMap(postings).groupByKey().mapValues(sorted).cache()
    for word in sys.argv[2:] or ["postings", "gradient"]:
        print(f"{word}:", *(name for names in index.lookup(word.lower()) for name in names))
