"""Verified downloads of Tenstorrent's releases."""

import os
from pathlib import Path

from ttconform.devices.errors import DeviceError

TIMEOUT = (4, 30)  # seconds to connect, and between bytes


def _url(host: str, path: str) -> str:
    if os.environ.get("TTCONFORM_OFFLINE", "") not in ("", "0"):
        raise DeviceError("TTCONFORM_OFFLINE is set")
    return f"{(os.environ.get('TTCONFORM_MIRROR') or host).rstrip('/')}/{path}"


def digest(repository: str, tag: str, asset: str) -> str:
    """The sha256 that GitHub publishes for a release asset."""
    url = _url("https://api.github.com", f"repos/{repository}/releases/tags/{tag}")
    import requests

    try:
        answer = requests.get(url, timeout=TIMEOUT)
        answer.raise_for_status()
        return str({item["name"]: item["digest"] for item in answer.json()["assets"]}[asset].removeprefix("sha256:"))
    except (requests.JSONDecodeError, LookupError, TypeError, AttributeError):
        raise DeviceError(f"{url} gives no sha256 for {asset}") from None
    except requests.RequestException as error:
        raise DeviceError(_failure(url, error)) from None


def fetch(repository: str, tag: str, asset: str, sha256: str, folder: Path) -> Path:
    """Download an asset into `folder`, where it appears only once its hash is right."""
    url = _url("https://github.com", f"{repository}/releases/download/{tag}/{asset}")
    import pooch
    import requests

    downloader = pooch.HTTPDownloader(progressbar=True, timeout=TIMEOUT, chunk_size=2**16)
    try:
        return Path(pooch.retrieve(url, f"sha256:{sha256}", fname=asset, path=folder, downloader=downloader))
    except requests.RequestException as error:
        raise DeviceError(_failure(url, error)) from None
    except ValueError:
        raise DeviceError(f"{url} does not have the expected sha256, and was discarded") from None


def _failure(url: str, error: Exception) -> str:
    if (response := getattr(error, "response", None)) is not None:
        return f"{url} answered {response.status_code}"
    cut = type(error).__name__ == "ChunkedEncodingError"
    return f"the download of {url} was cut short" if cut else f"{url} cannot be reached"
