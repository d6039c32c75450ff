"""Runs the graph's tasks on the workers of a Dask cluster, which share no files with the caller.

On the caller, `executor` places each task at a `site`, and `snapshot` describes the work tree. In
a Dask worker, `relay` starts an `agent`: a process that keeps a `mirror` of the tree and runs tasks
in it with the ordinary engine. Files cross between two of `depot`.
"""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from gatewright.engine.local import Local
    from gatewright.engine.scheduler import Executor


def connect(address: str, local: "Local") -> "Executor":
    """Raises Refusal."""
    # Workers import this package too, and should not pay for the caller's half of it.
    from gatewright.engine.cluster.executor import Cluster

    return Cluster(address, local)
