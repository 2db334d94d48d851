"""What a user's folder may hold about their browsing outside the archive, where encryption does not reach."""

from revoir.home.error_log import ErrorLog
from revoir.home.instance import Instance
from revoir.home.profile.browsing_data import clear_browsing_data
from revoir.home.scratch import scratch_folder
from revoir.home.user import User


def clear_plain_traces(user: User) -> None:
    if clear_browsing_data(user):
        Instance(user.folder).forget_last_run()
    ErrorLog(user).clear()
    clear_scratch_folders(user)


def clear_scratch_folders(user: User) -> None:
    with scratch_folder(user):  # Making one removes those that a crash left.
        pass
