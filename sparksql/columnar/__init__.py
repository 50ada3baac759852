"""How Spark's types and values are held in Arrow arrays."""
