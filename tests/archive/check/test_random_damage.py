"""Whatever is done to the file: no wrong bytes, damage is reported or harmless, and a repair gives a sound archive."""

import os
import random

import pytest

from revoir.archive.archive import Archive
from revoir.archive.check.repair import repair, take_salvage_note
from revoir.archive.check.salvage.replacing import require_sound, salvage
from revoir.archive.check.verify import pages_with_losses, verify
from revoir.model.errors import FileDamageError, RevoirError
from tests.support.archives import record_page
from tests.support.damage import overwrite, readable

FIRST, LAST = map(int, os.environ.get("DAMAGE_SEEDS", "0-7").split("-"))


def damage(path, generator):
    data = path.read_bytes()
    used = [offset for offset in range(0, len(data), 16) if any(data[offset : offset + 16])]
    offset = generator.choice(used) + generator.randrange(16)
    match kind := generator.choice(["bit", "bit", "bytes", "page", "zeros", "pages", "misplaced", "cut"]):
        case "bit":
            overwrite(path, offset, bytes([data[offset] ^ 1 << generator.randrange(8)]))
        case "bytes":
            overwrite(path, offset, generator.randbytes(generator.randrange(1, 512)))
        case "page" | "pages":
            overwrite(path, offset // 4096 * 4096, generator.randbytes(4096 if kind == "page" else 5 * 4096))
        case "zeros":
            overwrite(path, offset // 512 * 512, bytes(4096))
        case "misplaced":
            overwrite(path, offset // 4096 * 4096, data[generator.randrange(len(data) // 4096) * 4096 :][:4096])
        case "cut":
            os.truncate(path, len(data) - generator.randrange(1, 20_000))


def outcome(path, action):
    """None if the archive refuses. As on the command line, any other error must be the fault of a damaged file."""
    try:
        return action()
    except AssertionError:
        raise
    except RevoirError:
        return None
    except Exception:  # noqa: BLE001
        with pytest.raises(FileDamageError):
            require_sound(path)


def findings(path):
    with Archive.open(path) as archive:
        return list(verify(archive))


@pytest.mark.parametrize("seed", range(FIRST, LAST + 1))
def test_damage_at_a_random_place(user, stored, seed):
    path = user.archive_path
    damage(path, random.Random(seed))
    before = outcome(path, lambda: readable(user, stored))
    if outcome(path, lambda: findings(path)) == []:
        assert before == set(stored)

    salvaged = salvage(path)
    with Archive.open(path) as archive:
        take_salvage_note(archive) if salvaged else repair(archive)
        named = " ".join([*pages_with_losses(archive), *(salvaged.losses if salvaged else ()), ""])
    assert findings(path) == []
    lost = set(stored) - readable(user, stored)
    assert len(lost) < len(stored) / 2
    unnamed = {url for url in lost if url.removesuffix(".png") + " " not in named}
    assert not unnamed or "may be lost" in salvaged.summary

    record_page(user, "https://new.test/")
    assert readable(user, {"https://new.test/": b"<p>Hello"}) and findings(path) == []
