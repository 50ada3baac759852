"""Changes to Delta tables. Each is a query of ours that writes new files, and then one commit to the log."""
