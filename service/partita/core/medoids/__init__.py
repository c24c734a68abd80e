"""k-medoids: centres that are rows, in any metric."""
