"""The writer, and the ways its records reach a disk or a store."""
