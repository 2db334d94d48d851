from tests.support.archives import everything_stored
from tests.support.servers.proxy import Proxied
from tests.support.servers.site import Site


def test_an_excluded_path_leaves_nothing_even_where_other_sites_are_told_only_its_origin(user, archive):
    with Site() as site, Site("localhost") as other:
        site["/open"], site["/r/secret"], other["/marker.png"] = "open", "marker", b"marker"
        user.change_settings(excluded=[site.url("/r/secret")])
        with Proxied(user) as proxy:
            for path in ("/open", "/r/secret"):
                proxy.fetch(site.url(path), {"Sec-Fetch-Dest": "document"})
            assert proxy.fetch(other.url("/marker.png"), {"Sec-Fetch-Dest": "image", "Referer": site.url()}).body
    assert [page.url for page in archive.pages.list()] == [site.url("/open")]
    assert b"marker" not in everything_stored(user)
