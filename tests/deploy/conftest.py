"""test_configuration.py is quick. The rest builds the real package, and runs only in `make test-deploy`."""

import pytest

from tests.deploy.checkout import Checkout


def pytest_ignore_collect(collection_path, config):
    return (collection_path.name != "test_configuration.py" and not config.getoption("--deploy")) or None


@pytest.fixture(scope="session")
def checkout(tmp_path_factory):
    return Checkout(tmp_path_factory.mktemp("checkout")).fill()
