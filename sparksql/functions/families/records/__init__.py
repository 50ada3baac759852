"""What the functions of JSON, CSV and XML share."""
