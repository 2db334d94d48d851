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

async function accept(button, query) {
  button.disabled = true;
  const response = await fetch("/rules/accept", { method: "POST", body: new URLSearchParams(query) }).catch(() => null);
  if (response?.ok) return button.replaceWith(element("a", { href: response.url }, "Accepted"));
  button.disabled = false;
  button.closest("li").append(banner(response ? await response.text() : LOST));
}

function candidateEntry({ title, summary, example, query }) {
  const button = element("button", { className: "button", onclick: () => accept(button, query) }, "Accept");
  const link = element("a", { href: `/rules/try?${query}`, target: "_blank", className: "title" }, title);
  const about = element("span", {}, link, element("div", {}, summary), element("small", {}, example));
  return element("li", { className: "spread" }, about, button);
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
  const { error, message, candidates } = await fetch("/rules/discover", { method: "POST", body: new URLSearchParams(new FormData(form)) })
    .then((response) => lastReport(response, show))
    .catch(() => ({ error: LOST }));
  working.hidden = true;
  if (error) shown.append(banner(error));
  else shown.append(element("p", {}, message), element("ol", { className: "entries" }, ...candidates.map(candidateEntry)));
}

let timer, asking;

async function preview(form) {
  asking?.abort();
  const { signal } = (asking = new AbortController());
  const query = new URLSearchParams(new FormData(form));
  const html = await fetch(`/rules/try?${query}&again=1`, { signal }).then((response) => response.text()).catch(() => "");
  if (signal.aborted) return;
  const fresh = new DOMParser().parseFromString(html, "text/html").getElementById("preview");
  document.getElementById("preview").replaceChildren(...(fresh?.children ?? [banner(LOST)]));
  history.replaceState(null, "", `?${query}`);
}

function showFirstMark({ target }) {
  const page = target.contentDocument;
  const mark = page?.querySelector('[data-revoir-mark="missing"]') ?? page?.querySelector("[data-revoir-mark]");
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
