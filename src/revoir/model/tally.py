"""What an import took in, and what it left out."""

from msgspec import Struct

from revoir.model.text import counted

_WARNINGS_KEPT = 20


class ImportTally(Struct):
    """Of one file."""

    visits: int = 0
    new_visits: int = 0
    exchanges: int = 0
    gaps: int = 0
    over_media_limit: int = 0
    refused: int = 0
    deleted: int = 0
    removed_marks: int = 0
    more_warnings: int = 0
    warnings: list[str] = []

    def warn(self, message: str) -> None:
        if len(self.warnings) < _WARNINGS_KEPT:
            self.warnings.append(message)
        else:
            self.more_warnings += 1

    def add(self, other: "ImportTally") -> None:
        for name in set(self.__struct_fields__) - {"warnings"}:
            setattr(self, name, getattr(self, name) + getattr(other, name))
        for message in other.warnings:
            self.warn(message)

    @property
    def summary(self) -> str:
        parts = [counted(self.visits, "visit") + (f" ({self.new_visits:,} new)" * (self.new_visits != self.visits))]
        parts += [counted(self.exchanges, "exchange")] if self.exchanges else []
        parts += [counted(self.gaps, "gap")] if self.gaps else []
        return ", ".join(parts)

    @property
    def remarks(self) -> list[str]:
        counts = (
            (self.more_warnings, f"and {self.more_warnings:,} more like these"),
            (self.refused, f"left out {counted(self.refused, 'visit')} to excluded sites or not to the web"),
            (self.deleted, f"left out {counted(self.deleted, 'visit')} that you once forgot; --restore takes them in"),
            (
                self.removed_marks,
                f"left out {self.removed_marks:,} of its tags, pins and mutes that you once removed;"
                " --restore takes them in",
            ),
            (
                self.over_media_limit,
                f"left out {counted(self.over_media_limit, 'audio or video file')} past the limit for one visit;"
                " raise the site's media_limits and import again to take them in",
            ),
        )
        return self.warnings + [remark for count, remark in counts if count]
