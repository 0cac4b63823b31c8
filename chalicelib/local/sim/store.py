"""The simulated cloud's rows: in memory for reading, mirrored row by row to SQLite."""

import json
import sqlite3
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

FORMAT = 1

Row = dict[str, Any]


class Store:
    """Rows by kind and id. A row is replaced, never changed in place, so that a refused request can be undone."""

    def __init__(self, path: Path | None) -> None:
        self._rows: dict[str, dict[str, Row]] = defaultdict(dict)
        self._indexes: dict[str, dict[str, dict[Any, dict[str, Row]]]] = defaultdict(dict)
        self._undo: list[tuple[str, str, Row | None]] = []
        self._depth = 0
        self._db = None if path is None else self._open(path)

    def _open(self, path: Path) -> sqlite3.Connection:
        # Like the other state of a local run, it is a file in a folder, unless the file itself is named.
        file = path if path.is_file() or (path.suffix and not path.is_dir()) else path / "cloud.sqlite"
        file.parent.mkdir(parents=True, exist_ok=True)
        file.touch(mode=0o600)
        db = sqlite3.connect(file, check_same_thread=False)
        found = db.execute("PRAGMA user_version").fetchone()[0]
        if found > FORMAT:
            db.close()
            raise ValueError(f"{file} has format {found}, and this version of Latent reads formats up to {FORMAT}.")
        db.executescript(
            f"""PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL; PRAGMA user_version = {FORMAT};
            CREATE TABLE IF NOT EXISTS rows (kind TEXT, id TEXT, format INTEGER, body TEXT, PRIMARY KEY (kind, id));"""
        )
        for kind, key, body in db.execute("SELECT kind, id, body FROM rows ORDER BY rowid"):
            self._rows[kind][key] = json.loads(body)
        return db

    def close(self) -> None:
        if self._db is not None:
            self._db.close()

    def get(self, kind: str, key: Any) -> Row | None:
        return self._rows[kind].get(key) if isinstance(key, str) else None

    def one(self, kind: str, key: str) -> Row:
        """A row that is known to exist."""
        return self._rows[kind][key]

    def all(self, kind: str) -> list[Row]:
        return list(self._rows[kind].values())

    def kinds(self) -> list[str]:
        return list(self._rows)

    def where(self, kind: str, **wanted: Any) -> list[Row]:
        """The rows with these values. The first field is indexed on first use."""
        (field, value), *others = wanted.items()
        if field not in self._indexes[kind]:
            index: dict[Any, dict[str, Row]] = {}
            for key, row in self._rows[kind].items():
                index.setdefault(row.get(field), {})[key] = row
            self._indexes[kind][field] = index
        rows = self._indexes[kind][field].get(value, {}).values()
        return [row for row in rows if all(row.get(name) == other for name, other in others)]

    def put(self, kind: str, row: Row) -> Row:
        self._undo.append((kind, row["id"], self._set(kind, row["id"], row)))
        return row

    def change(self, kind: str, key: str, /, **changes: Any) -> Row:
        return self.put(kind, self.one(kind, key) | changes)

    def drop(self, kind: str, key: str) -> None:
        self._undo.append((kind, key, self._set(kind, key, None)))

    @contextmanager
    def atomic(self) -> Iterator[None]:
        """Keep all the writes made inside, or none if it raises. The outermost block writes them to disk."""
        start = len(self._undo)
        self._depth += 1
        try:
            yield
            if self._depth == 1:
                self._save()
        except BaseException:
            while len(self._undo) > start:
                self._set(*self._undo.pop())
            raise
        finally:
            self._depth -= 1

    def _set(self, kind: str, key: str, row: Row | None) -> Row | None:
        old = self._rows[kind].get(key)
        if row is None:
            self._rows[kind].pop(key, None)
        else:
            self._rows[kind][key] = row
        for field, index in self._indexes[kind].items():
            if old is not None and (row is None or row.get(field) != old.get(field)):
                del index[old.get(field)][key]
                if not index[old.get(field)]:
                    del index[old.get(field)]
            if row is not None:
                index.setdefault(row.get(field), {})[key] = row
        return old

    def _save(self) -> None:
        if self._db is not None and self._undo:
            with self._db:
                for kind, key in dict.fromkeys((kind, key) for kind, key, _ in self._undo):
                    if (row := self.get(kind, key)) is None:
                        self._db.execute("DELETE FROM rows WHERE kind = ? AND id = ?", (kind, key))
                    else:
                        self._db.execute(
                            "INSERT INTO rows VALUES (?, ?, ?, ?) ON CONFLICT DO UPDATE SET body = excluded.body",
                            (kind, key, FORMAT, json.dumps(row)),
                        )
        self._undo.clear()
