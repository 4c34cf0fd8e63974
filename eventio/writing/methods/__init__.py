"""The `add_` methods, in groups."""
