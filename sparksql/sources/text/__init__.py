"""Lines of text: the format `text`, and what CSV, JSON and XML share with it."""
