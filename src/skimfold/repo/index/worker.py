"""A process that extracts files for `pool`: pickled batches come on standard input, and their facts go back."""

import gc
import os
import pickle
import queue
import sys
import threading

from skimfold.repo.index.extract import extract

_OBJECTS_PER_COLLECTION = 100_000  # parsing makes many short-lived objects, and hardly any cycles

Batch = list[tuple[str, bytes, bool]]  # the arguments of `extract` for each file


def main() -> None:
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
