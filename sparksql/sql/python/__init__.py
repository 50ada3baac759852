"""What runs around the user's functions in a worker process: Arrow batches to their arguments, and results back."""
