import shlex
import subprocess
import sys
from urllib.parse import urlencode, urlsplit

from tests.support.browsers.browser import browser_script
from tests.support.command import Revoir
from tests.support.servers.manager import Client
from tests.support.servers.site import Site

SECRETS = {f"REVOIR_{name}": f"kept secret {name}" for name in ("PASSPHRASE", "FILE_PASSPHRASE", "SMTP_PASSWORD")}


def test_saving_from_the_manager_runs_nothing_from_the_working_folder_and_passes_on_no_secret(user, tmp_path):
    (tmp_path / "click.py").write_text("open('ran', 'w')")
    browser, inherited = tmp_path / "browser", tmp_path / "inherited"
    real = shlex.quote(str(browser_script(tmp_path, "--headless")))
    browser.write_text(f'#!/bin/sh\nenv > {inherited}\nexec {real} "$@"\n')
    browser.chmod(0o700)
    revoir = Revoir(user.home, REVOIR_BROWSER=str(browser), **SECRETS)
    revoir("encrypt")
    serve = [sys.executable, "-P", "-m", "revoir", "serve", "--port", "0"]
    with (
        Site() as site,
        subprocess.Popen(serve, cwd=tmp_path, env=revoir.environment, stdout=subprocess.PIPE) as server,
    ):
        site["/"] = "<p>Ferns"
        try:
            client = Client(urlsplit(server.stdout.readline()).port, user.token())
            status = client.post("/record", urlencode({"url": site.url()})).status
        finally:
            server.terminate()
    assert not (tmp_path / "ran").exists()
    assert (status, "kept secret" in inherited.read_text()) == (303, False)
    assert revoir("cat", site.url()).stdout == b"<p>Ferns"
