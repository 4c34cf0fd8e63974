"""What `add_parameters` does: it names a model's tensors, and measures each where it lies."""
