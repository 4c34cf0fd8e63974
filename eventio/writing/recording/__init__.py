"""What a writer records by itself, on threads: provenance and samples of the machine."""
