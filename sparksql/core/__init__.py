"""RDDs, the stage scheduler, shuffle, the block store, the memory budget and executors."""
