// `/` goes to the search box, wherever the keyboard is not already taken by a field.

export function onSlash(event) {
  const isTaken = event.composedPath()[0].matches?.("select, :read-write");
  if (event.key !== "/" || isTaken || event.ctrlKey || event.metaKey) return;
  event.preventDefault();
  const box = document.querySelector("input[name=q]");
  if (!box) return location.assign("/search");
  box.focus();
  box.select();
}

addEventListener("keydown", onSlash);
