"""`config`, `exclude`, `pause`, `resume` and `token`."""

from collections.abc import Iterable, Mapping
from dataclasses import asdict
from typing import Any

from revoir.api.base import Topic
from revoir.home.proxy_password import proxy_password
from revoir.home.settings import NAMES, Edit, Settings, checked, excluding, no_longer_excluding
from revoir.home.user import read_only_token
from revoir.model.addresses.scopes import Scope, parse_scope, typed_site
from revoir.model.addresses.urls import typed_url
from revoir.model.errors import BadInputError
from revoir.protocol.calls import Job, in_service


class Configuring(Topic):
    def config(self, name: str | None = None) -> Any:
        """All settings by name, or one of them, such as "quota" or "media_limits.example.org"."""
        settings = asdict(present := self.user.settings())
        settings["excluded"] = list(map(str, present.exclusions))
        if name is None:
            return settings
        setting, site = _setting_and_site(name)
        return settings[setting].get(site) if site else settings[setting]

    def config_changes(self, name: str, value: object) -> Edit:
        """The changes that set one setting, named as for `config`."""
        setting, site = _setting_and_site(name)
        return lambda present: {setting: getattr(present, setting) | {site: value} if site else value}

    def change_settings(self, changes: Mapping[str, object] | Edit) -> None:
        """Saves settings, given by name as a user types them, or by a function of the present ones.

        A quota or thinning may begin to delete, which `plan_settings` shows first. A new `person` also goes to the
        visits that the user has made on this machine so far.
        """
        edit = changes if callable(changes) else lambda _: changes
        person = checked(edit(self.user.settings())).get("person")
        if person is not None and self.user.archive_path.exists():
            _rename_person(self.user, person or self.user.name)
        self.user.edit_settings(edit)

    def exclusions(self) -> list[str]:
        """All that is never recorded, the password vaults included."""
        return sorted(map(str, self.user.settings().exclusions))

    def exclude(self, sites: Iterable[str], *, remove: bool = False) -> list[str]:
        """Never records these sites, ports or paths, or with `remove` does so again. Gives a sentence for each."""
        scopes = list(map(parse_scope, sites))
        self.user.edit_settings(lambda settings: (no_longer_excluding if remove else excluding)(settings, scopes))
        return [_recording_again(self.user.settings(), scope) if remove else _not_recording(scope) for scope in scopes]

    def pause(self) -> None:
        """Stops recording, at once and until `resume`."""
        self.user.change_settings(paused=True)

    def resume(self) -> None:
        """Starts recording again."""
        self.user.change_settings(paused=False)

    def token(self, *, replace: bool = False, proxy: bool = False, read_only: bool = False) -> str:
        """The token that opens the archive, or with `proxy` the password for other devices, which opens nothing stored.

        One that is `read_only` can change nothing. With `replace` all three are new, and all that the old ones signed
        in stops working.
        """
        if proxy and read_only:
            raise BadInputError("give either --proxy or --read-only, not both.")
        if replace:
            self.user.replace_token()
        token = self.user.token()
        return proxy_password(token) if proxy else read_only_token(token) if read_only else token


@in_service
def _rename_person(job: Job, person: str) -> None:
    from revoir.archive.read.copies import rename_person  # Slow to import, and `pause` should be quick.
    from revoir.record.intake.writes import own_provenance

    rename_person(job.archive, own_provenance(job.user, job.user.settings()), person)


def _setting_and_site(name: str) -> tuple[str, str]:
    setting, _, site = name.partition(".")
    setting = setting.lower().replace("-", "_")
    if setting not in NAMES or (site and not isinstance(getattr(Settings(), setting), dict)):
        raise BadInputError(f"there is no setting {name!r}. The settings are {', '.join(NAMES)}.")
    return setting, site and typed_site(site)


def _not_recording(scope: Scope) -> str:
    rest = "" if scope.is_whole_host else f" For all of the site, exclude {Scope(scope.site)}."
    return f"Not recording {scope.description} from now on.{rest}"


def _recording_again(settings: Settings, scope: Scope) -> str:
    if wider := next((other for other in settings.exclusions if other.covers(typed_url(str(scope)))), None):
        return f"{scope} is off the list, but is still not recorded, because {wider} is on it."
    return f"Recording {scope} again."
