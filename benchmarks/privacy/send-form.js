/**
 * Fills in the named fields, and presses the first button of their form.
 * @param {Record<string, string>} values
 */
export function sendForm(values) {
  let form = null;
  for (const [name, value] of Object.entries(values)) {
    const field = /** @type {HTMLInputElement} */ (document.querySelector(`:is(input, textarea)[name=${name}]`));
    field.value = value;
    form = field.form;
  }
  form?.requestSubmit(/** @type {HTMLElement | null} */ (form.querySelector("[type=submit]")));
}
