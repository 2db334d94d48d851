// Discovery with progress, and the live preview of wrappers.

const TYPING_MS = 300;
const LOST = "The connection to Revoir was lost. It is safe to try again.";

function element(name, properties, ...children) {
  const made = Object.assign(document.createElement(name), properties);
  made.append(...children);
  return made;
}

const banner = (text) => element("p", { className: "banner stopped" }, text);

async function lastReport(response, onProgress) {
  if (!response.ok) return { error: await response.text() };
  const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
  for (let rest = "", chunk; !(chunk = await reader.read()).done; ) {
    const lines = (rest + chunk.value).split("\n");
    rest = lines.pop();
    for (const report of lines.map((line) => JSON.parse(line))) {
      if (!("done" in report)) return report;
      onProgress(report);
    }
  }
  return { error: LOST };
}

async function freshPart(address, id, signal) {
  const html = await fetch(address, { signal }).then((response) => response.text()).catch(() => "");
  return new DOMParser().parseFromString(html, "text/html").getElementById(id)?.children ?? [banner(LOST)];
}

async function discover(event) {
  event.preventDefault();
  const [form, shown] = [event.target, document.getElementById("candidates")];
  const working = form.querySelector(".working");
  if (!working.hidden) return;
  const show = ({ done }) => (working.firstChild.textContent = `Pages read: ${done}. Leaving this page stops it.`);
  show({ done: 0 });
  working.hidden = false;
  shown.replaceChildren();
  const { error } = await fetch("/rules/discover", { method: "POST", body: new URLSearchParams(new FormData(form)) })
    .then((response) => lastReport(response, show))
    .catch(() => ({ error: LOST }));
  shown.replaceChildren(...(error ? [banner(error)] : await freshPart("/rules", "candidates")));
  working.hidden = true;
}

let timer, asking;

async function preview(form) {
  asking?.abort();
  const { signal } = (asking = new AbortController());
  const query = new URLSearchParams(new FormData(form));
  const fresh = await freshPart(`/rules/try?${query}&again=1`, "preview", signal);
  if (signal.aborted) return;
  document.getElementById("preview").replaceChildren(...fresh);
  history.replaceState(null, "", `?${query}`);
}

function showFirstMark({ target }) {
  const page = target.contentDocument;
  const mark = page?.querySelector('[data-revoir-mark="missing"], [data-revoir-mark="differs"]') ?? page?.querySelector("[data-revoir-mark]");
  if (mark) target.contentWindow.scrollBy(0, mark.getBoundingClientRect().top - target.clientHeight / 2);
}

document.getElementById("discover")?.addEventListener("submit", discover);
document.getElementById("trial")?.addEventListener("input", ({ target }) => {
  if (!target.matches(".wrapper")) return;
  clearTimeout(timer);
  timer = setTimeout(preview, TYPING_MS, target.form);
});
document.addEventListener("load", showFirstMark, true);
for (const target of document.querySelectorAll("iframe")) showFirstMark({ target });
