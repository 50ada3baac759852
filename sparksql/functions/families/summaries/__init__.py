"""Aggregates that are a kernel over each group's collected values, for all groups of a batch at once."""
