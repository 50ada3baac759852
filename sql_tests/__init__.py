"""SQL cases with results recorded from Spark, their runner and their recorder."""
