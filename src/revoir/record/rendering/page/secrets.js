// Which form fields must be blank. A field that was secret once stays secret.

const SECRET_AUTOCOMPLETE = /password|one-time-code|\bcc-/i;
const SECRET_LABEL = new RegExp(
  "passw|passphrase|passcode|kennwort|mot de passe|contrase|secret|csrf|xsrf|api ?key|private key" +
    "|(card|cc|credit card) ?(number|num|no\\b|code|exp)|credit ?card" +
    "|(security|verification|recovery|backup|sms|auth\\w*|login|one time|two factor) ?code" +
    "|\\b(pass|pwd|pw|pin|t?otp|mfa|2fa|cvv2?|cvc2?|csc|token)\\b",
);
const UNTYPED = words("button submit reset image checkbox radio range color file");
const SHORTEST_SECRET = 4;
const REMEMBERED_FIELDS = 100;

const secretFields = new WeakSet();
// "Show password" often swaps in another element, and components copy the value into attributes.
const lastSecrets = new Map();
const reportedPasswords = new WeakMap();
let secretValues = new Set();

function isCardNumber(value) {
  if (!/^[2-6](?:[ -]?\d){12,18}$/.test(value)) return false;
  const digits = [...value.replace(/\D/g, "")].reverse().map(Number);
  const luhn = digits.reduce((sum, digit, at) => sum + (at % 2 ? ((digit * 2) % 10) + (digit > 4) : digit), 0);
  return luhn % 10 === 0;
}

function hasSecretLabel(field) {
  const labels = ["name", "id", "aria-label", "placeholder"].map((name) => attribute(field, name) ?? "");
  const spaced = labels.join(" ").slice(0, 500).replace(/([a-z])([A-Z])/g, "$1 $2").replace(/[-_]/g, " ");
  return SECRET_LABEL.test(spaced.toLowerCase());
}

const isPassword = (field) => field.type === "password" || /password/i.test(attribute(field, "autocomplete"));

function looksSecret(field) {
  if (UNTYPED.has(field.type)) return false;
  if (isPassword(field) || SECRET_AUTOCOMPLETE.test(attribute(field, "autocomplete"))) return true;
  if (field instanceof HTMLSelectElement) return false;
  const isDigitOfCode = field.maxLength === 1 && /^\d$/.test(field.value);
  if (isDigitOfCode || hasSecretLabel(field) || isCardNumber(field.value.trim())) return true;
  return secretValues.has(field.value) || /disc|circle|square/.test(getComputedStyle(field).webkitTextSecurity);
}

function remember(field) {
  if (field.value.length < SHORTEST_SECRET || lastSecrets.get(serialOf(field)) === field.value) return;
  lastSecrets.set(serialOf(field), field.value);
  if (lastSecrets.size > REMEMBERED_FIELDS) lastSecrets.delete(lastSecrets.keys().next().value);
  secretValues = new Set(lastSecrets.values());
}

/** Whether an input, textarea or select must be blank. Asking also remembers an entered password or card number. */
function isSecret(field, wasTyped = false) {
  if (field.type === "hidden") return true; // Nobody saw it, and it is where tokens live.
  if (!secretFields.has(field) && !looksSecret(field)) return false;
  secretFields.add(field);
  const wasEntered = wasTyped || field.value !== field.defaultValue;
  const mayBeCopied = isPassword(field) || lastSecrets.has(serialOf(field)) || isCardNumber(field.value);
  if (wasEntered && mayBeCopied) remember(field);
  return true;
}

/** Blank the attributes of any element that repeat a secret. */
function blankSecretAttributes(name, attributes) {
  if (name === "meta" && /csrf|xsrf|token|nonce/i.test(attributes.get("name") ?? "")) attributes.delete("content");
  const wrapsSecret = attributes.get("type") === "password" || SECRET_AUTOCOMPLETE.test(attributes.get("autocomplete"));
  if (wrapsSecret) attributes.delete("value");
  if (!secretValues.size) return;
  for (const [key, value] of attributes) {
    if (/value|^data-|^title$|^aria-/.test(key) && secretValues.has(value)) attributes.set(key, "");
  }
}

/** Tells the privacy filter a password before the page sends it, since a request may give it any name. */
function reportPasswords(event) {
  if (event.type === "keydown" && event.key !== "Enter") return;
  for (const field of [event.composedPath()[0], ...document.querySelectorAll("input[type=password]")]) {
    if (!(field instanceof HTMLInputElement) || !isPassword(field) || !field.value) continue;
    if (reportedPasswords.get(field) !== field.value) send({ type: "password", value: field.value });
    reportedPasswords.set(field, field.value);
  }
}

for (const type of ["focusout", "keydown", "click", "submit"]) addEventListener(type, reportPasswords, true);
