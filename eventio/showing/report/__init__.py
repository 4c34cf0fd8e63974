"""One HTML file with all that a colleague needs to see of some logs."""
