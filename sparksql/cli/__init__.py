"""The sparksql command."""
