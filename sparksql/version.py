__version__ = "0.1.0"
SPARK_VERSION = "4.3.0"  # the release whose behaviour we follow
