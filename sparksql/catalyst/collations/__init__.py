"""Collated strings: which collation a call uses, and how a plan is rid of them before it is optimized."""
