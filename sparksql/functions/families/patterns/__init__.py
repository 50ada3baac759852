"""LIKE patterns and regular expressions."""
