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
function showUnknown(status) {
  const pill = Object.assign(document.createElement("span"), { className: "status-pill stopped" });
  pill.textContent = { 401: "Signed out", 403: "Another user has signed in" }[status] ?? "No answer from Revoir";
  document.getElementById("status").replaceChildren(pill);
}

async function refresh() {
  const response = await fetch(isInFull ? "/status" : "/status/summary").catch(() => null);
  if (!response?.ok) return showUnknown(response?.status);
  const fresh = new DOMParser().parseFromString(await response.text(), "text/html");
  for (const id of ["status", "status-facts"]) replace(fresh.getElementById(id));
  showPausedInSettings();
}

// The settings show the same value, which follows unless the user has changed it there.
function showPausedInSettings() {
  const [box, button] = [document.querySelector(".settings #paused"), document.getElementById("status-pause")];
  if (!box || !button || box.checked !== box.defaultChecked) return;
  box.checked = box.defaultChecked = button.value === "false";
  box.form.elements["was.paused"].value = box.checked;
}

async function pressInPlace(event) {
  const staying = location.pathname === "/past" ? ["status-pause"] : ["status-pause", "status-live"];
  if (!staying.includes(event.submitter?.id)) return;
  event.preventDefault();
  const body = new URLSearchParams(new FormData(event.target, event.submitter));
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
addEventListener("submit", pressInPlace);
document.addEventListener("visibilitychange", refreshIfShown);
