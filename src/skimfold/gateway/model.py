"""The embedding model: whether it is here, its one download, and loading it."""

import contextlib
import hashlib
import importlib.util
import json
import os
import threading
import warnings
from collections.abc import Callable
from concurrent.futures import Future, wait
from pathlib import Path
from typing import TYPE_CHECKING, Any

from skimfold.core.errors import StoreError
from skimfold.core.wording import Progress, shorten
from skimfold.gateway.errors import ModelError
from skimfold.store.files import private_folder, write_private
from skimfold.store.home import Home
from skimfold.store.settings import Settings

if TYPE_CHECKING:
    from fastembed import TextEmbedding

DEFAULT_MODEL = "Xenova/all-MiniLM-L6-v2"
NO_MODEL = "none"

_FORMAT_VERSION = 1
_POLL_SECONDS = 0.1


def extra_installed() -> bool:
    return importlib.util.find_spec("fastembed") is not None


class Model:
    def __init__(self, home: Home, settings: Settings) -> None:
        self.name: str = settings.values.get("tools.model", DEFAULT_MODEL)
        self.folder = home.gateway / "models" / hashlib.sha256(self.name.lower().encode()).hexdigest()[:16]
        self._receipt = self.folder / "downloaded.json"

    @property
    def needs_download(self) -> bool:
        return self.name != NO_MODEL and extra_installed() and not self.downloaded

    @property
    def downloaded(self) -> bool:
        return self._files() is not None

    def why_unavailable(self) -> str:
        """Empty when search can use the model. It imports nothing slow."""
        if self.name == NO_MODEL:
            return "tools.model is none"
        if not extra_installed():
            return "skimfold was installed without its `semantic` extra"
        return "" if self.downloaded else "the embedding model is not here yet; `skimfold tools index` downloads it"

    def download(self, progress: Progress) -> None:
        """Raises `ModelError`."""
        from_hub: Future[Path] = Future()
        description = _description(self.name)

        def fetch() -> None:
            try:
                from_hub.set_result(_library().download_model(description, str(private_folder(self.folder)), retries=1))
            except Exception as error:
                from_hub.set_exception(error)

        threading.Thread(target=fetch, name="model-download", daemon=True).start()
        total = description.size_in_GB * 1e9
        message = f"Downloading the embedding model {self.name} ({total / 1e6:.0f} MB, once)"
        while not from_hub.done():
            progress(min(_bytes_in(self.folder), total), total, message)
            wait([from_hub], _POLL_SECONDS)
        try:
            files = from_hub.result().resolve().relative_to(self.folder.resolve())
            write_private(self._receipt, json.dumps({"version": _FORMAT_VERSION, "files": files.as_posix()}).encode())
        except Exception as error:  # the hub's client has no common error class
            raise ModelError(
                f"the embedding model could not be downloaded ({shorten(str(error), 200)}); "
                "run `skimfold tools index` again when the network allows"
            ) from error

    def load(self) -> Callable[[str], Any]:
        """A function from text to its unit vector. It never uses the network. Raises `ModelError`."""
        if reason := self.why_unavailable():
            raise ModelError(reason)
        _description(self.name)
        try:
            # One thread: texts are short, and idle threads of the runtime spin.
            embedding = _library()(self.name, str(self.folder), threads=1, specific_model_path=str(self._files()))
        except Exception as error:  # onnxruntime has no common error class
            raise ModelError(
                f"the embedding model could not be loaded ({shorten(str(error), 200)}); "
                f"delete {self.folder} and run `skimfold tools index`"
            ) from error

        def embed(text: str) -> Any:
            # One text at a time, since a quantized model's vectors vary with their batch.
            vector = next(iter(embedding.embed([text], batch_size=1)))
            return vector / (float(vector @ vector) ** 0.5 or 1)

        return embed

    def _files(self) -> Path | None:
        try:
            receipt = json.loads(self._receipt.read_bytes())
            version, files = int(receipt["version"]), self.folder / receipt["files"]
        except (OSError, ValueError, LookupError, TypeError):
            return None
        if version > _FORMAT_VERSION:
            raise StoreError(f"{self._receipt} has format {version}, from a newer skimfold. Upgrade skimfold.")
        return files if files.is_dir() else None


def _library() -> "type[TextEmbedding]":
    # Both libraries report home unless told not to, and both read these at import.
    os.environ.update(ORT_DISABLE_TELEMETRY="1", HF_HUB_DISABLE_TELEMETRY="1", HF_HUB_DISABLE_PROGRESS_BARS="1")
    os.environ.setdefault("HF_HUB_VERBOSITY", "error")
    try:
        from fastembed import TextEmbedding
        from loguru import logger
    except (ImportError, OSError) as error:
        raise ModelError(f"the `semantic` extra cannot be imported ({shorten(str(error), 200)})") from error
    logger.disable("fastembed")
    warnings.filterwarnings("ignore", "Cannot enable progress bars")  # fastembed tries to, and we draw our own
    return TextEmbedding


def _description(name: str) -> Any:
    library = _library()
    from fastembed.common.model_description import ModelSource, PoolingType

    with contextlib.suppress(ValueError):  # registered already
        source, file = ModelSource(hf=DEFAULT_MODEL), "onnx/model_quantized.onnx"
        library.add_custom_model(DEFAULT_MODEL, PoolingType.MEAN, True, source, 384, file, size_in_gb=0.023)
    try:
        return library._get_model_description(name)
    except ValueError:
        raise ModelError(f"tools.model is {shorten(name)!r}, which is not a FastEmbed text model") from None


def _bytes_in(folder: Path) -> int:
    total = 0
    for parent, _, names in os.walk(folder):
        for name in names:
            with contextlib.suppress(OSError):  # the download renames its files
                total += os.lstat(os.path.join(parent, name)).st_size
    return total
