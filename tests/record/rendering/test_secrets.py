import io

import pytest
from PIL import Image

from tests.support.browsers.browser import wait_for
from tests.support.browsers.rendered import EXCLUDED
from tests.support.servers.site import Site

FIELDS = """<!DOCTYPE html><meta name="csrf-token" content="SECRET-meta">
<input type="password" value="SECRET-attribute"><input type="hidden" name="state" value="SECRET-hidden">
<input autocomplete="one-time-code" value="SECRET-code"><input autocomplete="billing cc-csc" value="SECRET-csc">
<input name="user[otpCode]" value="SECRET-named"><input name="f1" value="4111 1111 1111 1111">
<input style="-webkit-text-security: disc" value="SECRET-discs"><input maxlength="1" value="7">
<x-field type="password" value="SECRET-component"></x-field>
<select autocomplete="cc-exp-year"><option>2030<option selected>2031</select>
<input name="passenger" value="Kept name"><input name="order" value="4111 1111 1111 1112">
<div id="host"></div>
<script>host.attachShadow({mode: "closed"}).innerHTML = '<input type="password" value="SECRET-shadow">'</script>"""


def thumbnail_colours(tab):
    thumbnail = [rendering.thumbnail for rendering in tab.renderings() if rendering.thumbnail][-1]
    return [colour for _, colour in Image.open(io.BytesIO(thumbnail)).getcolors(1 << 20)]


def has_red(colours):
    return any(red > 200 and green < 80 for red, green, _ in colours)


def test_secret_fields_are_blank_and_others_are_not(tab, site):
    site["/"] = FIELDS
    tab.go(site.url())
    html = tab.take()
    assert [secret for secret in ("SECRET", "4111 1111 1111 1111", 'value="7"', "selected") if secret in html] == []
    assert 'value="Kept name"' in html
    assert 'value="4111 1111 1111 1112"' in html


@pytest.mark.parametrize(
    "reveal",
    [
        "f.type = 'text'; f.setAttribute('value', f.value)",
        "f.outerHTML = `<input value='${f.value}'>`",
        "document.body.dataset.copy = f.value; document.body.append(f.value)",
    ],
)
def test_a_typed_password_stays_blank_when_the_page_reveals_it(tab, site, reveal):
    site["/"] = "<input id=f type=password>"
    tab.go(site.url())
    tab.take()
    tab.evaluate("f.focus()")
    tab.call("Input.insertText", text="correct horse")
    tab.evaluate(f"{reveal}; document.title = 'Revealed'")
    assert "Revealed" in tab.take()
    assert not any("horse" in rendering.html for rendering in tab.renderings())


def test_the_thumbnail_hides_a_card_number(tab, site):
    site["/"] = '<input id=f value="plain text" style="font: bold 60px sans-serif; color: red">'
    tab.go(site.url())
    tab.take()
    assert has_red(thumbnail_colours(tab))
    tab.evaluate("f.value = '4111111111111111'")
    tab.take()
    assert not has_red(thumbnail_colours(tab))


def test_a_frame_of_an_excluded_site_is_blank_and_unnamed(tab, site):
    with Site(EXCLUDED) as vault:
        vault["/"] = "<body style='background: red'>Vault text<iframe srcdoc='Vault frame'></iframe>"
        site["/hop"] = f"<script>location = '{vault.url()}'</script>"
        site["/"] = f'<iframe src="{vault.url()}" title="Vault" width="200"></iframe><iframe src="/hop"></iframe>'
        tab.go(site.url())
        wait_for(lambda: vault.hits("/") == 2 and has_red(colour for _, colour in tab.picture().getcolors(1 << 20)))
        html = tab.take()
    assert '<iframe width="200"></iframe><iframe></iframe>' in html
    assert "vault" not in html.lower()
    assert not has_red(thumbnail_colours(tab))


def test_nothing_is_rendered_while_paused(own_tab, site):
    site["/"] = "<p>Before"
    site["/next"] = "<p>Next"
    own_tab.go(site.url())
    own_tab.take()
    own_tab.recorder.paused = True
    own_tab.evaluate("document.body.innerHTML = 'Private'")
    own_tab.take()
    own_tab.go(site.url("/next"))
    own_tab.recorder.paused = False
    own_tab.go(site.url())
    own_tab.take()
    assert [len(own_tab.renderings(visit)) for visit in (0, 1)] == [1, 0]
