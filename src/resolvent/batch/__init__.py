"""Many series at once, locally or on Dask."""
