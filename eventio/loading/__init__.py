"""From paths to snapshots and streams: finding files, scanning them, and noticing changes."""
