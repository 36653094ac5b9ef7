"""Extracts files on every core.

`multiprocessing` would either fork a threaded server or import the caller's main script again, and its workers
would share our standard streams. These are plain child processes with pipes of their own.
"""

import contextlib
import gc
import os
import pickle
import queue
import subprocess
import sys
import threading
from concurrent.futures import Future, ThreadPoolExecutor

from skimfold.core.errors import CancelledError
from skimfold.repo.extract import Facts, Kind, extract

_OBJECTS_PER_COLLECTION = 100_000  # parsing makes many short-lived objects, and hardly any cycles

Batch = list[tuple[str, bytes, bool]]  # the arguments of `extract` for each file

_MAX_WORKERS = 32  # one process writes the index, and cannot keep up with more
_START = "import sys; sys.path[:] = sys.argv[1:]; from skimfold.repo.workers import main; main()"


def main() -> None:
    """A worker: pickled batches come on standard input, and their facts go back."""
    answers = os.fdopen(os.dup(sys.stdout.fileno()), "wb")
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())  # a library that prints must not garble an answer
    gc.set_threshold(_OBJECTS_PER_COLLECTION)
    batches: queue.SimpleQueue[Batch] = queue.SimpleQueue()
    threading.Thread(target=_listen, args=(batches,), daemon=True).start()
    while True:
        pickle.dump([extract(*file) for file in batches.get()], answers)
        answers.flush()


def _listen(batches: "queue.SimpleQueue[Batch]") -> None:
    """The pipe closes however the parent ends, and this process then ends too, even in the middle of a file."""
    try:
        while True:
            batches.put(pickle.load(sys.stdin.buffer))
    finally:
        os._exit(0)


class _WorkerLostError(Exception):
    pass


class _Worker:
    def __init__(self) -> None:
        # -P and absolute entries only: a repository's own `json.py` must never be imported.
        command = [sys.executable, "-P", "-c", _START, *filter(os.path.isabs, sys.path)]
        pipe = subprocess.PIPE
        self._process = subprocess.Popen(command, stdin=pipe, stdout=pipe, stderr=subprocess.DEVNULL)

    def ask(self, batch: Batch) -> list[Facts]:
        assert self._process.stdin and self._process.stdout
        try:
            pickle.dump(batch, self._process.stdin)
            self._process.stdin.flush()
            facts: list[Facts] = pickle.load(self._process.stdout)
        except (OSError, EOFError, pickle.UnpicklingError):
            raise _WorkerLostError from None
        return facts

    def kill(self) -> None:
        self._process.kill()

    def close(self) -> None:
        self.kill()
        with contextlib.suppress(OSError), self._process:
            pass


class Pool:
    """Each thread drives one process, which starts when the thread first has work."""

    def __init__(self) -> None:
        cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
        self.size = min(cores or 1, _MAX_WORKERS)
        self._threads = ThreadPoolExecutor(self.size, "index")
        self._own = threading.local()
        self._lock = threading.Lock()
        self._workers: list[_Worker] = []
        self._closed = False

    def submit(self, batch: Batch) -> Future[list[Facts]]:
        return self._threads.submit(self._extract, batch)

    def close(self) -> None:
        with self._lock:
            self._closed = True
            for worker in self._workers:
                worker.kill()
        self._threads.shutdown(cancel_futures=True)
        for worker in self._workers:
            worker.close()

    def _extract(self, batch: Batch) -> list[Facts]:
        if not batch:
            return []
        if not (worker := self._worker()):
            return [extract(*file) for file in batch]
        try:
            return worker.ask(batch)
        except _WorkerLostError:
            worker.close()
            del self._own.worker
        # A parser crashed. Retry file by file, and index only the words of the file that causes it.
        if len(batch) == 1:
            return [extract(*batch[0][:2], parse=False)._replace(kind=Kind.UNPARSED)]
        return [facts for file in batch for facts in self._extract([file])]

    def _worker(self) -> _Worker | None:
        """None where no process can be started, as in a frozen program."""
        if self._closed:
            raise CancelledError("Indexing was stopped.")
        if not hasattr(self._own, "worker"):
            self._own.worker = None
            with contextlib.suppress(OSError, _WorkerLostError):
                self._own.worker = self._start()
        worker: _Worker | None = self._own.worker
        return worker

    def _start(self) -> _Worker | None:
        with self._lock:
            if self._closed or not sys.executable or getattr(sys, "frozen", False):
                return None
            self._workers.append(worker := _Worker())
        worker.ask([])
        return worker
