"""Turn a recorded folder back into a state folder."""

import contextlib
import json
import shutil
import sqlite3

from tests.support.server import Server


@contextlib.contextmanager
def database(path):
    with contextlib.closing(sqlite3.connect(path, timeout=30)) as sql, sql:
        yield sql


def expectations(recorded):
    return json.loads((recorded / "expected.json").read_text())


def restored(recorded, folder):
    """A server, not yet started, with the recorded state."""
    # A request that no driver has taken up gets its deadline only now, counted from when it was made.
    server = Server(folder, env={"LATENT_STACK_TIMEOUT": str(100 * 365 * 86_400)})
    server.state.mkdir()
    shutil.copy(recorded / "keystone", server.state)
    if (recorded / "key").exists():  # Format 1 keeps it in the database.
        server.key.touch(0o600)
        server.key.write_text((recorded / "key").read_text())
    for name in ("aws", "cloud"):
        with database(server.state / f"{name}.sqlite") as sql:
            sql.executescript((recorded / f"{name}.sql").read_text())
    return server
