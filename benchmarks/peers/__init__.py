"""Other tools, as plain functions."""
