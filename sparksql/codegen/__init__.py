"""Generates machine code for pipelines through llvmlite, caches it and calls it."""
