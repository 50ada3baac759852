"""File systems, the one gate for path access, and atomic commits."""
