// Importing and exporting. The server answers with one JSON object to a line: progress, then the outcome.

import { STAMP } from "./stamp.js";

function lastReport(text) {
  const end = text.lastIndexOf("\n");
  return end > 0 ? JSON.parse(text.slice(text.lastIndexOf("\n", end - 1) + 1, end)) : {};
}

function show(form, label, done, total) {
  const bar = form.querySelector("progress");
  form.querySelector(".working span").textContent = label;
  if (total) bar.value = done / total;
  else bar.removeAttribute("value");
}

// XMLHttpRequest, because fetch does not tell how far an upload has come.
function send(form, address, body, headers, sending, working) {
  return new Promise((resolve) => {
    const request = new XMLHttpRequest();
    const lost = { error: `${working} did not finish: the connection to Revoir was lost. It is safe to try again.` };
    request.open("POST", address);
    for (const [name, value] of Object.entries({ ...headers, ...STAMP })) request.setRequestHeader(name, encodeURIComponent(value));
    request.upload.onprogress = ({ loaded, total }) => show(form, sending, loaded, total);
    request.onprogress = () => {
      const { done, total } = request.status === 200 ? lastReport(request.responseText) : {};
      show(form, working, done, total);
    };
    request.onerror = () => resolve(lost);
    request.onload = () => {
      const report = request.status === 200 ? lastReport(request.responseText) : { error: request.responseText };
      resolve(report.message || report.error ? report : lost);
    };
    show(form, sending);
    request.send(body);
  });
}

function tell(form, { message, error, remarks = [] }) {
  const item = Object.assign(document.createElement("li"), { textContent: error ?? message });
  item.className = error ? "banner stopped" : "";
  for (const textContent of remarks) {
    item.append(Object.assign(document.createElement("small"), { textContent, className: "quiet" }));
  }
  form.querySelector(".outcomes").append(item);
}

async function importFiles(form) {
  const { files, passphrase, restore } = form.elements;
  for (const file of [...files.files]) {
    const headers = { "X-Revoir-Name": file.name, "X-Revoir-Passphrase": passphrase.value };
    const address = restore.checked ? "/import?restore" : "/import";
    tell(form, await send(form, address, file, headers, `Sending ${file.name}`, `Importing ${file.name}`));
  }
  document.getElementById("imported").hidden = false;
}

async function exportFile(form) {
  const report = await send(form, form.action, new URLSearchParams(new FormData(form)), {}, "Exporting", "Exporting");
  tell(form, report);
  if (report.download) Object.assign(document.createElement("a"), { href: report.download, download: "" }).click();
}

for (const [id, run] of [["import", importFiles], ["export", exportFile]]) {
  document.getElementById(id)?.addEventListener("submit", async (event) => {
    event.preventDefault();
    const form = event.target;
    const [button, working] = [form.querySelector("button"), form.querySelector(".working")];
    if (!working.hidden) return;
    form.querySelector(".outcomes").replaceChildren();
    [button.ariaDisabled, working.hidden] = ["true", false];
    await run(form);
    [button.ariaDisabled, working.hidden] = ["false", true];
  });
}
