"""Holding one training against another, against several seeds, or against its own restarts."""
