"""Record the state folders of a release's format, as text.

    PYTHONPATH=RELEASE RELEASE/.venv/bin/python tests/formats/record.py

RELEASE is a checkout of the release. All of `chalicelib` and `tests.support` comes from there, and only this script,
`recording` and `views` from here, where they are kept in step with the newest format. It records the folders that the
format lacks, and leaves the others alone: never record one again with code that is newer than the release.
"""

import contextlib
import json
import sqlite3
import tempfile
from pathlib import Path

import tests.conftest  # noqa: F401  Keeps everything on loopback.

# isort: split
from recording import at_rest, basics, in_flight, unread
from recording.rig import running

import chalicelib
from chalicelib.store.items import FORMAT

FOLDERS = {"": basics, "at_rest": at_rest, "in_flight": in_flight, "unread": unread}


def dump(source):
    with contextlib.closing(sqlite3.connect(source)) as live, contextlib.closing(sqlite3.connect(":memory:")) as copy:
        live.backup(copy)
        if source.stem == "cloud":
            # No token lasts until the folder is opened, and a guest would poll a port that is by then someone else's.
            copy.execute("DELETE FROM rows WHERE kind IN ('tokens', 'guests') OR instr(body, 'forget_token')")
        (version,) = copy.execute("PRAGMA user_version").fetchone()
        return "\n".join([f"PRAGMA user_version={version};", *copy.iterdump(), ""])


def record(play, target):
    with (
        tempfile.TemporaryDirectory() as folder,
        running(state := Path(folder, "state"), key := Path(folder, "key")) as rig,
    ):
        expected = play(rig)
        target.mkdir(parents=True, exist_ok=True)
        for name in ("aws", "cloud"):
            (target / f"{name}.sql").write_text(dump(state / f"{name}.sqlite"))
        (target / "keystone").write_text((state / "keystone").read_text())
        (target / "key").write_text(key.read_text())  # Made for this recording, and of no other use.
        (target / "expected.json").write_text(json.dumps(expected, indent=1) + "\n")


def main():
    release = Path(chalicelib.__file__).parents[1]
    for name, module in FOLDERS.items():
        target = Path(__file__).parent / str(FORMAT) / name
        if (target / "expected.json").exists():
            print(f"{target} is already recorded.")
        else:
            print(f"Recording {target} with the code in {release}.")
            record(module.play, target)


if __name__ == "__main__":
    main()
