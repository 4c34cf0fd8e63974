"""The public functions and result classes. They join loading, queries and showing."""
