"""boto3 clients, made once and only when needed."""

from __future__ import annotations

import functools
import threading
from typing import Any

_lock = threading.Lock()


@functools.cache
def client(service: str) -> Any:
    import boto3
    from botocore.config import Config

    # By default one stalled connection takes a minute, which is longer than most of the functions live.
    config = Config(connect_timeout=3, read_timeout=10, retries={"mode": "standard"})
    with _lock:  # boto3's default session is not safe to share while it makes a client.
        return boto3.client(service, config=config)
