from tests.support.archives import everything_stored
from tests.support.browsers.recorded import RecordedBrowser
from tests.support.servers.site import Answer, Site


def test_an_excluded_path_or_port_leaves_nothing_as_a_frame_a_route_or_a_header(user):
    with Site() as site, Site() as other_port, RecordedBrowser(user) as browser:
        user.change_settings(excluded=[site.url("/r/zqxmarker"), other_port.url()])
        site["/r/zqxmarker/frame"], other_port["/"] = "<p>zqxmarker<img src=/zqxmarker.png>", "<p>zqxmarker"
        site["/r/open"] = Answer(
            f"""<p id=p>heron</p><script>
            for (const src of ["/r/zqx" + "marker/frame", "{other_port.url()}"])
                document.body.append(Object.assign(document.createElement("iframe"), {{src}}))</script>""",
            headers={"Link": "</r/zqxmarker/feed>; rel=alternate"},
        )
        site["/r/next"] = "<p>kestrel"
        browser.run(browser.tap.open("about:blank"))
        tab = browser.open(site.url("/r/open"))
        browser.run(tab.take_rendering())
        script = """history.pushState(0, "", "/r/zqxmarker/1"); p.append("zqxmarker");
            setTimeout(() => location = "/r/next", 300)"""
        browser.close(browser.act(tab, script, site.url("/r/next")))
        assert site.hits("/r/zqxmarker/frame") == other_port.hits("/") == 1
        assert sorted(page.url for page in browser.archive.pages.list()) == [site.url("/r/next"), site.url("/r/open")]
    assert b"zqxmarker" not in everything_stored(user)
