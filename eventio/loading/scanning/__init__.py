"""One file as an ordered table of rows."""
