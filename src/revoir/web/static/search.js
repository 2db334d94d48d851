// Results as you type, and arrow keys through them. The form works without this.

const form = document.getElementById("search");
const field = form.elements.q;
let isAsking = false;
let shown = new URLSearchParams(new FormData(form)).toString();

// One request at a time, so that fast typing cannot pile up work or show an answer out of turn.
async function refresh() {
  const wanted = new URLSearchParams(new FormData(form)).toString();
  if (isAsking || wanted === shown) return;
  isAsking = true;
  const response = await fetch(`/search?${wanted}`).catch(() => null);
  const count = document.getElementById("search-count");
  if (response?.ok) {
    const page = new DOMParser().parseFromString(await response.text(), "text/html");
    document.getElementById("search-results").replaceWith(page.getElementById("search-results"));
    count.textContent = page.getElementById("search-count").textContent;
    document.title = page.title;
    history.replaceState(null, "", `/search?${wanted}`);
  } else {
    count.textContent = "Revoir did not answer. Press Enter to try again.";
  }
  shown = wanted;
  isAsking = false;
  refresh();
}

function onKey(event) {
  const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
  const stops = [field, ...document.querySelectorAll(".search-list .title")];
  const position = stops.indexOf(event.target);
  if (step && position >= 0 && !event.isComposing && stops[position + step]) {
    event.preventDefault();
    stops[position + step].focus();
  }
}

form.addEventListener("input", refresh);
addEventListener("keydown", onKey);
field.setSelectionRange(field.value.length, field.value.length);
