// The left and right arrows, unless the focus is in something that uses them itself.

export function onArrows(view, move) {
  view.addEventListener("keydown", (event) => {
    const relation = { ArrowLeft: "prev", ArrowRight: "next" }[event.key];
    const isTaken = event.composedPath()[0].matches?.("input, textarea, select, video, audio, :read-write");
    if (relation && !isTaken && !(event.altKey || event.ctrlKey || event.metaKey || event.shiftKey)) move(relation);
  });
}
