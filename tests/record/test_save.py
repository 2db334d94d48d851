from revoir.home.scratch import scratch_folder


def test_a_profile_left_by_a_crash_is_removed_but_one_in_use_is_not(user):
    left = user.folder / "save-crashed" / "profile"
    left.mkdir(parents=True)
    (left / "Cookies").write_text("session")
    with scratch_folder(user) as first, scratch_folder(user) as second:
        assert set(user.folder.glob("save-*")) == {first, second}
    assert list(user.folder.glob("save-*")) == []
