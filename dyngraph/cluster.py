"""Spread independent tasks over a Dask cluster, or over this machine's cores."""

import contextlib
import logging
import pickle
import warnings
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError
from typing import Any

import joblib

from dyngraph.errors import InputError
from dyngraph.extras import require_extra

_CONNECT_SECONDS = 10


def spread[Result](
    work: Callable[..., Result],
    shared: Any,
    tasks: Sequence[tuple[Any, ...]],
    *,
    scheduler: str | None = None,
    jobs: int = 1,
    progress: Callable[[int], object] | None = None,
) -> list[Result]:
    """Compute ``[work(shared, *task) for task in tasks]`` in several processes, or on a Dask cluster.

    Parameters
    ----------
    work
        The function. A task whose Dask worker dies is run again, so it must be safe to repeat.
    shared
        The first argument of every call. It is sent to a cluster only once.
    tasks
        The further arguments of each call.
    scheduler
        The address of a Dask scheduler. By default the tasks run on this machine.
    jobs
        The number of processes on this machine, or -1 for one on each core. It is ignored with a scheduler.
    progress
        Called with 1 as each task ends.

    Returns
    -------
    list
        The results, in the order of ``tasks``.

    Raises
    ------
    InputError
        If no scheduler answers at the address.
    OSError
        If the cluster gives up on a task.

    Examples
    --------
    >>> spread(pow, 2, [(3,), (10,)])
    [8, 1024]
    """
    results: dict[int, Result] = {}
    finished = _here(work, shared, tasks, jobs) if scheduler is None else _on_cluster(work, shared, tasks, scheduler)
    with contextlib.closing(finished):  # type: ignore[type-var]
        for number, result in finished:
            results[number] = result
            if progress:
                progress(1)
    return [results[number] for number in range(len(tasks))]


def _here(work: Callable[..., Any], shared: Any, tasks: Sequence[Any], jobs: int) -> Iterator[tuple[int, Any]]:
    calls = (joblib.delayed(work)(shared, *task) for task in tasks)
    with warnings.catch_warnings():
        # joblib replaces a worker that has been idle or has grown, as importing torch makes it. It warns of that in the
        # thread that runs the pool. Where warnings are errors that thread would die, and we would wait for ever.
        warnings.filterwarnings("ignore", "A worker stopped while some jobs were given")
        yield from enumerate(joblib.Parallel(jobs, return_as="generator", batch_size=1, mmap_mode="c")(calls))


def _on_cluster(work: Callable[..., Any], shared: Any, tasks: Sequence[Any], address: str) -> Iterator[tuple[int, Any]]:
    with require_extra():
        import distributed

    try:
        client = distributed.Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(f"no Dask scheduler answers at {address}: {error}") from None
    with client, warnings.catch_warnings():
        if not client.nthreads():
            logging.getLogger("dyngraph").info(f"Waiting for a worker to join {address}")
        # As a task, it is sent once and can be made again. Scattered data would die with its worker.
        warnings.filterwarnings("ignore", "Sending large graph")
        held = client.submit(pickle.loads, pickle.dumps(shared), pure=False)
        numbers = {client.submit(work, held, *task, pure=False): number for number, task in enumerate(tasks)}
        for future in distributed.as_completed(numbers, loop=client.loop):
            try:
                yield numbers[future], future.result()
            except (distributed.KilledWorker, CancelledError) as error:
                raise OSError(f"the cluster at {address} gave up on a task: {error}") from None
