"""Real applications with a login, new and empty, in a folder. Each serves on loopback, and yields its origin."""

import os
import subprocess
from contextlib import contextmanager
from pathlib import Path

from benchmarks.load import free_port, is_listening, running
from benchmarks.packages import python_programs, run
from tests.support.command import wait_for

DJANGO, JUPYTERLAB = "django==5.2.20", "jupyterlab==4.7.0"
MEDIAWIKI = Path("/usr/share/mediawiki")
PASSWORD = "Tr0ub4dor&3-h\u00f6rse"


@contextmanager
def listening(command, port, folder, **environment):
    """Runs a server with `folder` as its home, and leaves what it says in .server.log there."""
    options = {"cwd": folder, "env": os.environ | {"HOME": str(folder)} | environment, "stdin": subprocess.DEVNULL}
    log = folder / ".server.log"
    with log.open("ab") as sink, running(subprocess.Popen(command, stdout=sink, stderr=sink, **options)) as server:
        wait_for(lambda: is_listening(port) or server.poll() is not None, 180)
        assert server.poll() is None, log.read_text()
        yield f"http://127.0.0.1:{port}"


def _wiki_settings(folder):
    return {"MW_CONFIG_FILE": str(folder / "LocalSettings.php")}


def maintain_mediawiki(folder, script, *arguments, **options):
    environment = os.environ | _wiki_settings(folder)
    return run("php", MEDIAWIKI / f"maintenance/{script}.php", *arguments, env=environment, **options)


@contextmanager
def mediawiki(folder, *install_options):
    """Its user is Annabel."""
    port = free_port()
    options = ["--dbtype=sqlite", f"--dbpath={folder}", "--scriptpath=", f"--confpath={folder}", *install_options]
    options += [f"--server=http://127.0.0.1:{port}", f"--pass={PASSWORD}"]
    maintain_mediawiki(folder, "install", *options, "Ferns", "Annabel")
    with (folder / "LocalSettings.php").open("a") as settings:
        settings.write(f'$wgCacheDirectory = "{folder}"; $wgPingback = false;\n')
    command = ["php", "-S", f"127.0.0.1:{port}", "-t", MEDIAWIKI]
    with listening(command, port, folder, **_wiki_settings(folder)) as origin:
        yield origin


def manage_django(folder, *arguments, requirements=(DJANGO,)):
    environment = os.environ | {"DJANGO_SUPERUSER_PASSWORD": PASSWORD}
    return run(python_programs(*requirements) / "python", "manage.py", *arguments, cwd=folder, env=environment)


@contextmanager
def django(folder, *, settings="", urls="", requirements=(DJANGO,)):
    """A new project, with these lines added to its settings and its URLs. Its user is annabel."""
    port, programs = free_port(), python_programs(*requirements)
    run(programs / "django-admin", "startproject", "ferns", folder)
    for name, lines in {"settings.py": settings, "urls.py": urls}.items():
        with (folder / "ferns" / name).open("a") as module:
            module.write(lines)
    user = ["createsuperuser", "--noinput", "--username=annabel", "--email=annabel@example.org"]
    for arguments in (["migrate", "--run-syncdb"], user):
        manage_django(folder, *arguments, requirements=requirements)
    command = [programs / "python", "manage.py", "runserver", "--noreload", f"127.0.0.1:{port}"]
    with listening(command, port, folder) as origin:
        yield origin


@contextmanager
def jupyterlab(folder, token):
    port = free_port()
    command = [python_programs(JUPYTERLAB) / "jupyter-lab", "--no-browser", "--allow-root", "--ip=127.0.0.1"]
    command += [f"--port={port}", f"--IdentityProvider.token={token}", "--LabApp.extension_manager=readonly"]
    command += ["--LabApp.news_url=", "--LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate"]
    with listening(command, port, folder) as origin:
        yield origin
