"""Where memories wait between events: in this process, or on disk for a client that starts a process for each."""

import contextlib
import hashlib
import json
from collections.abc import Iterator

from skimfold.store.files import locked, new_private_file, private_folder, rename_over
from skimfold.store.home import Home
from skimfold.trim.memory import Memory

IDLE_SECONDS = 300  # some clients drop old results without a word, once the provider's cache has gone cold

_MAX_CONVERSATIONS = 64
_FOLDER = "memories-1"  # the number is the format


class InProcess:
    def __init__(self) -> None:
        self._memories: dict[str, Memory] = {}  # the least recently used first

    @contextlib.contextmanager
    def use(self, conversation: str, now: float) -> Iterator[Memory]:
        """The memory is put back only if the block succeeds, so that a fault halfway leaves none."""
        memory = self._memories.pop(conversation, None)
        for name, other in list(self._memories.items()):
            if _is_idle(other, now) or len(self._memories) >= _MAX_CONVERSATIONS:
                del self._memories[name]
        yield (memory := memory if memory and not _is_idle(memory, now) else Memory())
        self._memories[conversation] = memory


class OnDisk:
    """One private file for each conversation, which the store expires and purges."""

    def __init__(self, home: Home) -> None:
        self._home = home

    @contextlib.contextmanager
    def use(self, conversation: str, now: float) -> Iterator[Memory]:
        """The file is gone while its memory is in use, so that a process that is killed leaves none."""
        name = hashlib.sha256(conversation.encode(errors="surrogatepass")).hexdigest()[:32]
        path = self._home.indexes / _FOLDER / name
        with locked(self._home, path):
            memory = Memory()
            with contextlib.suppress(FileNotFoundError, ValueError, LookupError, TypeError):  # none, or damaged
                data = path.read_bytes()
                path.unlink()
                memory = Memory.from_json(json.loads(data))
            yield (memory := Memory() if _is_idle(memory, now) else memory)
            # Not `write_private`: the agent would wait for its sync to disk, and a lost memory is harmless.
            file, incoming = new_private_file(private_folder(path.parent), "incoming-")
            with file:
                file.write(json.dumps(memory.to_json(), separators=(",", ":")).encode())
            rename_over(incoming, path)


def _is_idle(memory: Memory, now: float) -> bool:
    return abs(now - memory.last_used) > IDLE_SECONDS
