"""Simulated counts with known batches and cell types."""
