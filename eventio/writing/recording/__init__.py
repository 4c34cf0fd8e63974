"""What a writer records by itself, on a thread: provenance and samples of the machine."""
