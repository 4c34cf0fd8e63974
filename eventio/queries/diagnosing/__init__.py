"""Whether runs are alive, and what has gone wrong in them."""
