"""How functions treat collated strings."""
