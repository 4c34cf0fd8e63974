"""The ways in which a training ends. A writer needs these, and must not load protobuf for them."""

FINISHED, STOPPED, FAILED = OUTCOMES = "finished", "stopped", "failed"
