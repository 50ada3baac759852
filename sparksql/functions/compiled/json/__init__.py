"""Machine code that scans JSON into a tape, and reads values from the tape."""
