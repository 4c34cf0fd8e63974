"""Results for people and for other programs: plots, exports and JSON."""
