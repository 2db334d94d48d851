const { apiKey } = /** @type {{ config: { apiKey: string } }} */ (/** @type {unknown} */ (window)).config;

const signIn = await fetch("/login", { method: "POST", body: JSON.stringify({ password: "hunter2" }) });
const { access, ticket } = await signIn.json();
const claims = JSON.parse(atob(access.split(".")[1].replaceAll("-", "+").replaceAll("_", "/")));
const answers = await Promise.all([
  fetch(`/by-query?t=${encodeURIComponent(ticket)}&jwt=${access}`),
  fetch(`/by-path/${apiKey}`),
  fetch("/by-header", { headers: { Authorization: `Bearer ${access}` } }),
  fetch("/by-body", { method: "POST", body: JSON.stringify({ access, ticket }) }),
]);
const texts = await Promise.all(answers.map((answer) => answer.text()));
document.querySelector("main")?.append([claims.name, ...texts].join(" "));
export {};
