"""The check that compares the viewer with the live page must notice a difference wherever it is."""

from tests.support.browsers.sight.layout import compare_layouts, live_layout
from tests.support.servers.site import Site

PAGE = """<!doctype html><style>p::after {{ content: "!"; color: {pseudo} }}</style>
    <p style="margin: 0 0 3000px">Near</p><h1 style="opacity: {far}">Far</h1><input style="display: block" id=field>
    <div id=host style="height: 50px"></div><iframe src="{frame}"></iframe><hr id=rule {rule}>
    <script>host.attachShadow({{mode: "closed"}}).innerHTML = "<b style='margin-left: {closed}'>Closed</b>";
    field.value = "{value}"</script>"""


def test_each_kind_of_difference_is_told(browser):
    with Site("page.test") as site, Site("other.test") as other, browser.new_page() as page:
        other["/a"], other["/b"] = "<!doctype html><i>1</i>", "<!doctype html><i>2</i>"
        site["/a"] = PAGE.format(pseudo="red", far=1, frame=other.url("/a"), closed=0, value="a", rule="")
        site["/b"] = PAGE.format(pseudo="blue", far=0.9, frame=other.url("/b"), closed="1px", value="b", rule="hidden")
        first, again, changed = (page.goto(site.url(path)) and live_layout(page) for path in ("/a", "/a", "/b"))
    assert (compare_layouts(first, again).differences, compare_layouts(first, again).share) == ([], 1)
    comparison = compare_layouts(first, changed)
    found = {one.path: one.values for one in comparison.differences}
    assert found["body > p::after"]["color"] == ("rgb(255, 0, 0)", "rgb(0, 0, 255)")
    assert found["html > body > h1"] == {"opacity": ("1", "0.9")}
    assert found["input#field"] == {"value": ("a", "b")}
    assert found["div#host > b"].keys() == {"box", "text box", "margin-left"}
    assert found["html > body > iframe | html > body > i"] == {"text": ("1", "2")}
    assert "hr#rule: laid out: True -> False" in comparison.report()
