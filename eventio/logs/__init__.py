"""Which files make up each run, what they hold, and what restarts have replaced."""
