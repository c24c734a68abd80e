"""k-means: the exact solver, the searches that improve on it, and mini-batch."""
