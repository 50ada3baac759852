"""Digests, checksums and the hashes by which Spark buckets rows."""
