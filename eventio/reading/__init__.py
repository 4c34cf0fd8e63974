"""Finding logs and streaming their contents."""
