"""All topics in one object."""

from revoir.api.pages.changes import PageChanges
from revoir.api.pages.finding import PageFinder
from revoir.api.pages.glance import Glancing
from revoir.api.pages.history import BrowsingHistory
from revoir.api.pages.pictures import PictureFetching
from revoir.api.pages.reading import PageReader
from revoir.api.pages.videos import Videos
from revoir.api.rendering import PageRendering
from revoir.api.replaying import Replaying
from revoir.api.rules.checks import RuleChecks
from revoir.api.rules.managed import RuleManaging
from revoir.api.rules.wrapping import Wrapping
from revoir.api.saving import Saving
from revoir.api.transfer import Transfer
from revoir.api.upkeep.confirming import ConfirmedDeleting
from revoir.api.upkeep.maintenance import Maintenance
from revoir.api.upkeep.status import Monitoring
from revoir.api.upkeep.users import Household


class Library(
    BrowsingHistory,
    ConfirmedDeleting,
    Glancing,
    Household,
    Maintenance,
    Monitoring,
    PageChanges,
    PageFinder,
    PageReader,
    PageRendering,
    PictureFetching,
    Replaying,
    RuleChecks,
    RuleManaging,
    Saving,
    Transfer,
    Videos,
    Wrapping,
):
    """One user's archive, as `revoir.open()` gives it."""
