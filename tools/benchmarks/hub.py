"""Downloads a model before it is timed, so that no side waits for the network."""

from pathlib import Path

from huggingface_hub import snapshot_download
from huggingface_hub.utils.tqdm import disable_progress_bars


def download(name: str) -> Path:
    """Returns the model's folder in the Hugging Face cache."""
    disable_progress_bars()
    files = ["*.json", "vocab.txt", "model.safetensors"]
    return Path(snapshot_download(name, allow_patterns=files))
