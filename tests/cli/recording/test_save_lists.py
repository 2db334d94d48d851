def test_save_takes_the_addresses_of_a_list_with_titles(revoir, user):
    user.change_settings(paused=True)
    listed = b"Links\nhttps://a.test/1 | Spring tides\nhttps://a.test/2\tMoon\nhttps://a.test/3,Neap tides\n"
    said = revoir("save", "--from", "-", input=listed, expect=1).stderr.decode()
    assert [line.split(": ")[1] for line in said.splitlines() if line.startswith("Not saved")] == [
        f"https://a.test/{number}" for number in (1, 2, 3)
    ]
    assert "line 1 is taken for a heading: Links" in said
