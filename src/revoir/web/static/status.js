// Keeps the status current while the tab is shown, and pauses or resumes without leaving the view.

const INTERVAL_MS = 3000;
const isInFull = document.getElementById("status-facts") !== null;

function replace(fresh) {
  const shown = fresh && document.getElementById(fresh.id);
  if (!shown || shown.isEqualNode(fresh)) return;
  const focused = shown.contains(document.activeElement) && document.activeElement.id;
  shown.replaceWith(fresh);
  if (focused) document.getElementById(focused)?.focus();
}

// An old "Recording" must not stay up once the manager has ended.
function showUnknown() {
  const pill = Object.assign(document.createElement("span"), { className: "status-pill stopped" });
  pill.textContent = "No answer from Revoir";
  document.getElementById("status").replaceChildren(pill);
}

async function refresh() {
  const response = await fetch(isInFull ? "/status" : "/status/summary").catch(() => null);
  if (!response?.ok) return showUnknown();
  const fresh = new DOMParser().parseFromString(await response.text(), "text/html");
  for (const id of ["status", "status-facts"]) replace(fresh.getElementById(id));
}

async function setPaused(event) {
  // The settings show the same value, so that view is loaded again.
  if (event.submitter?.id !== "status-pause" || location.pathname === "/settings") return;
  event.preventDefault();
  const body = new URLSearchParams({ paused: event.submitter.value });
  await fetch(event.target.action, { method: "POST", body, redirect: "manual" }).catch(() => null);
  await refresh();
}

const refreshIfShown = () => document.hidden || refresh();

async function keepCurrent() {
  try {
    await refreshIfShown();
  } finally {
    setTimeout(keepCurrent, INTERVAL_MS);
  }
}

setTimeout(keepCurrent, INTERVAL_MS);
addEventListener("submit", setPaused);
document.addEventListener("visibilitychange", refreshIfShown);
