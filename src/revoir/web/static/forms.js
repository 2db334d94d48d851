// Nothing typed is lost to another button or to a refusal. web/drafts.py is the other half.

/** @typedef {HTMLInputElement | HTMLTextAreaElement | HTMLSelectElement} Control */
/** @typedef {{form: string, name: string, value: string, checked: boolean | null, was: string | null}} TypedField */

const { address = "", draft = "[]" } = document.documentElement.dataset;
const UNKEPT_TYPES = ["hidden", "password", "file"];
let isSubmitting = false;

/** @param {HTMLFormElement} form */
const nameOf = (form) => form.getAttribute("action") ?? form.getAttribute("id") ?? "";

/** @param {HTMLFormElement} form */
function controlsOf(form) {
  const controls = /** @type {NodeListOf<Control>} */ (form.querySelectorAll("input, textarea, select"));
  return [...controls].filter(({ name, type }) => name && !UNKEPT_TYPES.includes(type));
}

/** @type {(control: Control) => control is HTMLInputElement & {type: "checkbox" | "radio"}} */
const isBox = (control) => control.type === "checkbox" || control.type === "radio";

/** @param {Control} control */
function isChanged(control) {
  if (control instanceof HTMLSelectElement) {
    const firstChosen = [...control.options].findIndex((option) => option.defaultSelected);
    return control.selectedIndex !== Math.max(firstChosen, 0);
  }
  return isBox(control) ? control.checked !== control.defaultChecked : control.value !== control.defaultValue;
}

/**
 * The hidden field that tells which saved value the user began from.
 * @param {HTMLFormElement} form
 * @param {string} name
 */
const wasField = (form, name) => /** @type {HTMLInputElement | null} */ (form.elements.namedItem(`was.${name}`));

/**
 * @param {HTMLFormElement} form
 * @returns {TypedField[]}
 */
function typedIn(form) {
  return controlsOf(form)
    .filter(isChanged)
    .map((control) => ({
      form: nameOf(form),
      name: control.name,
      value: control.value,
      checked: isBox(control) ? control.checked : null,
      was: wasField(form, control.name)?.value ?? null,
    }));
}

/** @param {TypedField} field */
function restore(field) {
  for (const form of [...document.forms].filter((each) => nameOf(each) === field.form)) {
    for (const control of controlsOf(form).filter(({ name }) => name === field.name)) {
      if (!isBox(control)) control.value = field.value;
      else if (control.value === field.value) control.checked = field.checked ?? false;
      const was = wasField(form, field.name);
      if (was && field.was !== null) was.value = field.was;
      control.dispatchEvent(new Event("input", { bubbles: true }));
    }
  }
}

/**
 * @param {HTMLFormElement} form
 * @param {Iterable<[string, FormDataEntryValue]>} entries
 */
function sendAlong(form, entries) {
  const inputs = [...entries].map(([name, value]) =>
    Object.assign(document.createElement("input"), { type: "hidden", name, value }),
  );
  form.append(...inputs);
  setTimeout(() => inputs.forEach((input) => input.remove()));
}

/** @param {SubmitEvent} event */
function carryTyped({ target, submitter, defaultPrevented }) {
  const form = /** @type {HTMLFormElement} */ (target);
  const method = submitter?.getAttribute("formmethod") ?? form.getAttribute("method");
  if (defaultPrevented || method !== "post") return;
  isSubmitting = true;
  const alsoSaved = document.forms.namedItem(form.dataset.alsoSaves ?? "");
  const fields = [...document.forms]
    .filter((each) => each === form || each.role !== "search")
    .flatMap((each) => typedIn(each).map((field) => ({ ...field, is_sent: each === form || each === alsoSaved })));
  if (alsoSaved) sendAlong(form, new FormData(alsoSaved));
  if (fields.length) sendAlong(form, [["typed", JSON.stringify({ address, fields })]]);
}

function markUnsaved() {
  isSubmitting = false;
  for (const form of document.forms) {
    if ("editor" in form.dataset) form.classList.toggle("unsaved", "refused" in form.dataset || typedIn(form).length > 0);
  }
}

/** @param {BeforeUnloadEvent} event */
function askBeforeLeaving(event) {
  if (!isSubmitting && document.querySelector("form.unsaved")) event.preventDefault();
}

addEventListener("input", markUnsaved);
addEventListener("pageshow", markUnsaved);
addEventListener("submit", carryTyped);
addEventListener("beforeunload", askBeforeLeaving);
/** @type {TypedField[]} */ (JSON.parse(draft)).forEach(restore);
