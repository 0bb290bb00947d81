"""Executors that run tasks on local threads or on a Dask cluster, within memory and time limits."""
