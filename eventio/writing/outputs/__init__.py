"""Where records go: a local folder, a queue in front of one, or a store behind one."""
