"""The texts of a visit's states, as deltas: most lines are shared with the state before, and are indexed once."""

_SHORTEST_SHARED = 1000
_LARGEST_CHANGE = 0.25


def split_text(text: str, shared: str) -> tuple[str, str]:
    """The lines that `shared` has too, and the others. If that would save little, all of the text and nothing.

    A changed line takes its neighbours along, so that a phrase such as a label and its figure is still found.
    """
    lines, known = text.split("\n"), set(shared.split("\n"))
    changed = [at for at, line in enumerate(lines) if line not in known]
    near = sorted({near for at in changed for near in (at - 1, at, at + 1) if 0 <= near < len(lines)})
    change = "\n".join(lines[at] for at in near)
    if len(text) < _SHORTEST_SHARED or len(change) > _LARGEST_CHANGE * len(text):
        return text, ""
    return "\n".join(line for line in lines if line in known), change
