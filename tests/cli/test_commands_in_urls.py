from tests.support.archives import record_page


def test_cat_and_show_take_commands(user, revoir):
    for year in ("1996", "1997", "1998"):
        record_page(user, "http://a.test/", f"of {year}", year, title="Tides")
    assert revoir("cat", "http://#date=19971102#a.test/").stdout == b"of 1997"
    assert revoir("cat", "#first#a.test").stdout == b"of 1996"
    assert revoir("cat", "#search=tides#").stdout == b"http://#last#a.test/\n"
    times = revoir("cat", "#index#a.test").stdout.decode().split()
    assert (len(times), revoir("cat", times[1]).stdout) == (3, b"of 1997")
    assert revoir.json("show", "#first#a.test")["shown_visit"] == 1
    assert b"no command 'soon'" in revoir("cat", "#soon#a.test", expect=2).stderr
    assert b"not both" in revoir("cat", "#last#a.test", "--at", "1997", expect=2).stderr
    assert b"not seen" in revoir("open", "#date=1995#a.test", expect=1).stderr
