"""Multipart MIME, as cloud-init reads it."""

from __future__ import annotations

import email
import hashlib
import re
from collections.abc import Sequence
from dataclasses import dataclass
from email import encoders
from email.message import Message
from email.mime.multipart import MIMEMultipart
from email.mime.nonmultipart import MIMENonMultipart
from email.mime.text import MIMEText

from chalicelib.resources.contract import Failed

_TOKEN = re.compile(r"[\w.+-]+", re.ASCII)


@dataclass(frozen=True)
class Part:
    content: str | bytes  # Bytes for what is not text, such as a compressed script.
    filename: str = ""
    subtype: str = "plain"  # With "plain", cloud-init goes by the first line.
    maintype: str = "text"


def is_subtype(text: str) -> bool:
    return _TOKEN.fullmatch(text) is not None


def join(parts: Sequence[Part]) -> str:
    """The same parts always give the same text, so that nothing seems to have changed."""
    boundary = "=" + hashlib.sha256(repr(parts).encode()).hexdigest()[:24]
    return MIMEMultipart(boundary=boundary, _subparts=[_message(part) for part in parts]).as_string()


def split(text: str) -> list[Part] | None:
    """The parts at any depth, or None if the text is not multipart."""
    message = email.message_from_bytes(text.encode())
    if not message.is_multipart():
        return None
    parts = []
    for each in message.walk():
        if isinstance(raw := each.get_payload(decode=True), bytes):
            try:
                is_text = each.get_content_maintype() == "text"
                content: str | bytes = raw.decode(each.get_content_charset() or "utf-8") if is_text else raw
            except (UnicodeError, LookupError):
                content = raw
            parts.append(
                Part(content, each.get_filename() or "", each.get_content_subtype(), each.get_content_maintype())
            )
    return parts


def _message(part: Part) -> Message:
    if not is_subtype(part.subtype) or not part.filename.isprintable():
        raise Failed(f"A MIME part cannot have the subtype {part.subtype!r} and the file name {part.filename!r}")
    if isinstance(part.content, str):
        message: Message = MIMEText(part.content, part.subtype, "us-ascii" if part.content.isascii() else "utf-8")
    else:
        message = MIMENonMultipart(part.maintype, part.subtype)
        message.set_payload(part.content)
        encoders.encode_base64(message)
    if part.filename:
        message.add_header("Content-Disposition", "attachment", filename=part.filename)
    return message
