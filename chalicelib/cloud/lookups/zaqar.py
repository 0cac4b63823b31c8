"""Names in Zaqar. A queue comes into being when it is first used, so any well-formed name will do."""

from __future__ import annotations

import re

from chalicelib.cloud.client import Cloud
from chalicelib.cloud.errors import CloudError
from chalicelib.cloud.lookups import Finder

QUEUE_NAME = r"[a-zA-Z0-9_.-]{1,64}"


def queue(_: Cloud, value: str) -> str:
    if not re.fullmatch(QUEUE_NAME, value):
        raise CloudError("A queue's name has 1 to 64 letters, digits, dots, dashes and underscores.", kind="Invalid")
    return value


FINDERS: dict[str, Finder] = {"zaqar.queue": queue}
