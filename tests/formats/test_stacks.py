"""Every stack in the folders below a format's own opens, finishes, needs no change from its template, and deletes."""

import contextlib
import functools
from concurrent.futures import ThreadPoolExecutor, wait
from pathlib import Path

import pytest

from tests.formats import endings, views
from tests.formats.folders import database, expectations, restored
from tests.formats.stored import Stored

HERE = Path(__file__).parent
FOLDERS = {
    each.parent.relative_to(HERE).as_posix(): expectations(each.parent)
    for each in sorted(HERE.glob("*/*/expected.json"))
}
STACKS = [(folder, name) for folder, expected in FOLDERS.items() for name in expected["stacks"]]


def follow(stack):
    getattr(endings, stack.stack.name)(stack)
    stack.has_its_history()
    if stack.heat.show(stack.stack, resolve_outputs=False)["stack_status"] != "DELETE_COMPLETE":
        stack.matches_the_cloud()
        assert stack.plan() == {}
        stack.heat.delete(stack.stack, wait=False)
    stack.is_gone()


@pytest.fixture(scope="module")
def opened(tmp_path_factory):
    """Gives a folder's server, and each of its stacks' futures.

    Stacks spend most of their time waiting, so all of one format go side by side, whichever tests run.
    """

    @functools.cache
    def begin(number):
        folders = [each for each in FOLDERS if Path(each).parent.name == number]
        servers = {each: restored(HERE / each, tmp_path_factory.mktemp(each.replace("/", "-"))) for each in folders}
        list(pool.map(running.enter_context, servers.values()))
        return {each: (server, follow_all(server, FOLDERS[each])) for each, server in servers.items()}

    def follow_all(server, expected):
        return {name: pool.submit(follow, Stored(server, name, expected)) for name in expected["stacks"]}

    with contextlib.ExitStack() as running, ThreadPoolExecutor(len(STACKS)) as pool:
        yield lambda folder: begin(Path(folder).parent.name)[folder]


@pytest.mark.parametrize(("folder", "name"), STACKS)
def test_a_stack_goes_on_as_it_should(opened, folder, name):
    _, followed = opened(folder)
    followed[name].result()


@pytest.mark.parametrize("folder", FOLDERS)
def test_nothing_is_left_in_the_cloud(opened, folder):
    """This also sees credentials, and objects that have no name to tell their stack by."""
    server, followed = opened(folder)
    wait(followed.values())
    expected, held = FOLDERS[folder], views.everything(server.control("GET", "objects/demo"))
    meant = {*expected["seeded"], *(each for stack in expected["stacks"].values() for each in stack.get("left", ()))}
    # A recording has no tokens, so a delete in it cannot revoke its credential, and leaves a note for a later request.
    with database(server.state / "aws.sqlite") as sql:
        notes = [key for (key,) in sql.execute("SELECT sk FROM items WHERE sk LIKE '%latent-%-deleted'")]
    noted = tuple(f"application_credentials {key[key.index('latent-') :].removesuffix('deleted')}" for key in notes)
    held = {key: what for key, what in held.items() if not what.startswith(noted)}
    assert {key: what for key, what in held.items() if key not in meant} == {}
    assert held.keys() == meant
