"""The public functions: check the input, call the core, write the slots."""
