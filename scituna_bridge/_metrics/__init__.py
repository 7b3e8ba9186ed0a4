"""Scores of an integration. Each family of metrics is a module on plain arrays."""

# Those of `integrate` that `evaluate` takes too. Here, so that `--help` loads nothing heavy.
OPTIONS = (
    "layer",
    "values",
    "n_top_genes",
    "n_comps",
    "random_state",
    "n_jobs",
    "max_memory",
    "verbose",
)
