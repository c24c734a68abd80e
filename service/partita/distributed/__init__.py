"""Parquet files that stay where they are, worked on partition by partition on a Dask cluster."""
