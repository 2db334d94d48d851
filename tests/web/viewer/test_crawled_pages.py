from revoir.consistency.pages.sources import PageLoader
from tests.support.command import Revoir
from tests.support.servers.site import Site


def test_a_crawled_page_opens_and_travels_without_becoming_a_visit(user, client, revoir, tmp_path):
    with Site() as site:
        for text in ("aardvark", "buffalo"):
            site["/"] = f"<title>Animals</title><p>{text}"
            with PageLoader(user) as pages:
                pages.load(site.url())
    [address] = client.listed()
    assert "Animals" in client.navigate(address).text
    assert b"buffalo" in client.get(f"/web/lastid_/{site.url()}").body
    for view in ("/pages/1", "/statistics", "/trails", "/sites"):
        assert client.get(view).status == 200, view
    shown = revoir.json("show", site.url())
    assert (len(shown["visits"]), len(shown["crawls"])) == (0, 2)

    other = Revoir(tmp_path / "other")
    revoir("export", tmp_path / "all.zip")
    other("import", tmp_path / "all.zip")
    assert [(page["visits"], page["versions"]) for page in other.json("list")] == [(0, 2)]
