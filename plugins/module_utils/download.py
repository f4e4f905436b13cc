"""Fetches one file over HTTP. Unlike get_url under `environment`, it puts no URL or proxy on a command line."""

from __future__ import annotations

import os
import shutil
import tempfile
from collections.abc import Mapping
from http.client import HTTPException
from pathlib import Path
from typing import Any

from ansible.module_utils.urls import open_url

from . import digests
from .changes import Changes
from .commands import Runner
from .errors import HostError
from .secrets import split_credentials

_ATTEMPTS = 3


def ensure(params: Mapping[str, Any], _runner: Runner, changes: Changes) -> dict[str, Any]:
    target, checksum = Path(params["dest"]), params["checksum"]
    if (checksum and target.is_file() and _sum(target, checksum) == checksum) or not changes.act(f"Download {target}"):
        return {}
    if params["proxy"]:
        os.environ.update(http_proxy=params["proxy"], https_proxy=params["proxy"])
    with tempfile.TemporaryDirectory(dir=target.parent) as folder:
        partial = Path(folder, target.name)
        for attempts_left in reversed(range(_ATTEMPTS)):
            try:
                _fetch(params["url"], partial, checksum)
                break
            except HostError:
                if not attempts_left:
                    raise
        partial.chmod(0o600)
        partial.replace(target)
    return {}


def _fetch(location: str, target: Path, checksum: str) -> None:
    url, user, password = split_credentials(location)
    try:
        with open_url(url, url_username=user, url_password=password, timeout=60) as answer, target.open("wb") as file:
            shutil.copyfileobj(answer, file)
            size = answer.headers.get("Content-Length")
    except (OSError, HTTPException) as error:
        raise HostError(f"{url} cannot be fetched: {error}.", output=str(error)) from error
    if size and int(size) != target.stat().st_size:
        raise HostError(f"The download of {url} was cut short.")
    if checksum and (found := _sum(target, checksum)) != checksum:
        raise HostError(f"{url} should have the checksum {checksum}, but has {found}.", cause="checksum_mismatch")


def _sum(path: Path, like: str) -> str:
    kind = like.partition(":")[0]
    return f"{kind}:{digests.of_file(path, kind)}"
