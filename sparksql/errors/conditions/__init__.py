"""Error conditions by area. Each module has a `CONDITIONS` dict, and no name stands in two of them."""
