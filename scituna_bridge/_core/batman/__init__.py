"""BATMAN: cells follow the one-to-one matching of their batches' representatives."""
