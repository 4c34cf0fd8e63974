"""From logs to answers: tables, restarts, reductions, comparisons, exports and plots."""
