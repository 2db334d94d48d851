"""The formats that an export can have."""

from msgspec import Struct

from revoir.model.errors import BadInputError


class FileFormat(Struct, frozen=True):
    ending: str
    name: str
    is_own: bool = False  # Only Revoir reads it, and it can be encrypted.
    is_one_page: bool = False
    is_web_archive: bool = False  # Such files hold many whole pages, and are made to be passed on.


# Each with its writer: a function in `revoir.formats` that takes an Export and a seekable, empty file.
FORMATS = {
    FileFormat(".zip", "Revoir's exchange file", is_own=True): "exchange_file.writing:write",
    FileFormat(".warc.gz", "WARC", is_web_archive=True): "exporting.warc:write",
    FileFormat(".warc", "uncompressed WARC", is_web_archive=True): "exporting.warc:write",
    FileFormat(".wacz", "WACZ", is_web_archive=True): "exporting.wacz:write",
    FileFormat(".html", "HTML", is_one_page=True): "exporting.single_file:write",
    FileFormat(".csv", "CSV"): "exporting.page_list:write",
}


def format_for(name: str, *, is_encrypted: bool) -> FileFormat:
    """Raises BadInputError if no file of this name can be written."""
    found = next((one for one in FORMATS if name.lower().endswith(one.ending)), None)
    if found is None:
        endings = ", ".join(one.ending for one in FORMATS)
        raise BadInputError(f"cannot tell a format from the name {name}. End it with one of {endings}.")
    if is_encrypted and not found.is_own:
        raise BadInputError(
            f"the archive is encrypted, and {found.name} cannot be. "
            "Export to .zip, or ask for a file that anyone can read with --plain."
        )
    return found
