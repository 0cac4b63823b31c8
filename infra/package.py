"""Tunes Chalice's zips for cold starts.

Lambda's file system is read-only, so without bytecode in the zip every cold start compiles all that it imports. Room
for the bytecode comes from leaving out what never runs there.
"""

import importlib.util
import marshal
import re
import warnings
import zipfile
from pathlib import Path

_TUNED = b"tuned"
_AWS_SERVICES = "dynamodb|events|kms|s3|stepfunctions|sts"
_LAYER = r"python/lib/[^/]+/site-packages/"
_UNUSED = re.compile(
    rf"""
    .*__pycache__/
    | chalicelib/(cli|local)/
    | {_LAYER}(
        (chalice|pip|wheel|inquirer|blessed)/          # The application's zip has the part of Chalice that runs.
        | (openstack|keystoneauth1|yaql|pbr)/tests/
        | botocore/data/(?!({_AWS_SERVICES})/)[^/]+/
    )
    """,
    re.VERBOSE,
)


def _bytecode(name: str, source: bytes) -> bytes:
    """An unchecked hash-based .pyc (PEP 552): a zip keeps no true times to check against."""
    with warnings.catch_warnings(action="ignore"):
        code = compile(source, name, "exec", dont_inherit=True)
    flags = (1).to_bytes(4, "little")
    return importlib.util.MAGIC_NUMBER + flags + importlib.util.source_hash(source) + marshal.dumps(code)


def tune(filename: str) -> str:
    """Rewrites the zip in place. Chalice picks the runtime that matches this interpreter, so the bytecode fits."""
    draft = Path(filename + ".new")
    with zipfile.ZipFile(filename) as given:
        if given.comment == _TUNED:
            return filename
        with zipfile.ZipFile(draft, "w") as tuned:
            tuned.comment = _TUNED
            for entry in given.infolist():
                if _UNUSED.match(entry.filename):
                    continue
                content = given.read(entry)
                tuned.writestr(entry, content, zipfile.ZIP_DEFLATED)
                if entry.filename.endswith(".py") and "/setuptools/" not in entry.filename:
                    compiled = zipfile.ZipInfo(importlib.util.cache_from_source(entry.filename), entry.date_time)
                    compiled.external_attr = entry.external_attr
                    tuned.writestr(compiled, _bytecode(entry.filename, content), zipfile.ZIP_DEFLATED)
    draft.replace(filename)
    return filename
