"""Kernel calls in other threads: to use several cores, or to keep hearing Ctrl-C."""

import collections
import os
import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor

from dyngraph.errors import InputError, option

LARGE_GRAPH = 1 << 18  # edges; with fewer, no call lasts long enough to be worth a thread


def n_cores() -> int:
    """That this process may use."""
    return os.process_cpu_count() or 1


def in_threads[Task, Result](
    work: Callable[[Task], Result], tasks: Iterable[Task], threads: int | None = None, spare: int = 0
) -> Iterator[Result]:
    """Like ``map``: results come in order, and only a few are held at once. By default there is a thread a core.

    So many ``spare`` tasks may wait for a thread, which evens out uneven ones.
    """
    threads = n_cores() if threads is None else threads
    if threads < 1:
        raise InputError(f"{option('threads', threads)} must be at least 1")
    under_way: collections.deque[Future[Result]] = collections.deque()
    pool, is_abandoned = ThreadPoolExecutor(threads), False
    try:
        for task in tasks:
            under_way.append(pool.submit(work, task))
            if len(under_way) > threads + spare:
                yield under_way.popleft().result()
        while under_way:
            yield under_way.popleft().result()
    except GeneratorExit:  # the garbage collector may send this while a thread starts, when waiting would deadlock
        is_abandoned = True
        raise
    finally:
        pool.shutdown(wait=not is_abandoned, cancel_futures=True)


def interruptibly[Result](
    work: Callable[[], Result], on_leaving: Callable[[Callable[[], object]], None] | None = None
) -> Result:
    """Do work whose kernels hear no signal in another thread, so that Ctrl-C is heard at once.

    The work then runs on to its end, unless the process ends first. ``on_leaving`` is given a way to wait for that.
    """
    if threading.current_thread() is not threading.main_thread():
        return work()
    outcome: Future[Result] = Future()

    def run() -> None:
        try:
            if outcome.set_running_or_notify_cancel():
                outcome.set_result(work())
        except BaseException as error:
            outcome.set_exception(error)

    thread = threading.Thread(target=run, daemon=True)
    try:
        thread.start()
        return outcome.result()
    finally:
        if on_leaving and not outcome.done() and not outcome.cancel():
            on_leaving(outcome.exception)
