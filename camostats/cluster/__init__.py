"""Where the passes over the edges run: in this process, or on the workers of a Dask cluster."""

from camostats.cluster.engine import Engine, Scheduler, open_engine

__all__ = ["Engine", "Scheduler", "open_engine"]
