import shutil

import pytest

from revoir.archive.crypto.encryption import rewrite
from revoir.archive.crypto.keys import Key
from revoir.home.user import User
from tests.support.command import Revoir
from tests.support.damage import PASSPHRASE, fill


@pytest.fixture(scope="session")
def originals(tmp_path_factory):
    folder = tmp_path_factory.mktemp("originals")
    stored = fill(User(folder / "plain"))
    shutil.copytree(folder / "plain", folder / "encrypted")
    rewrite(User(folder / "encrypted").archive_path, None, Key.new(PASSPHRASE))
    return folder, stored


@pytest.fixture(params=["plain", "encrypted"])
def stored(request, originals, user, monkeypatch):
    """The user has an archive of 60 pages. This is what each of their URLs gives."""
    monkeypatch.setenv("REVOIR_PASSPHRASE", PASSPHRASE)
    shutil.copytree(originals[0] / request.param, user.home, dirs_exist_ok=True)
    return originals[1]


@pytest.fixture
def revoir(user):
    return Revoir(user.home, REVOIR_PASSPHRASE=PASSPHRASE)
