"""Functions of XML text."""
