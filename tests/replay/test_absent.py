from tests.support.archives import exchange, record_exchanges


def test_a_loop_of_redirects_is_named(user, revoir):
    url = "https://a.test/"
    record_exchanges(user, exchange(url, status=302, headers={"Location": url}))
    assert b"more than 20 times" in revoir("cat", url, expect=1).stderr
