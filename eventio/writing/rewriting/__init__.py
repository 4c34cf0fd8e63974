"""Copying logs while merging, filtering, renaming, thinning and repairing them."""
