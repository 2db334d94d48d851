/**
 * Fills in the named fields, and presses the first button of their form.
 * @param {Record<string, string>} fields
 */
export function sendForm(fields) {
  for (const [name, value] of Object.entries(fields)) {
    const field = /** @type {HTMLInputElement} */ (document.querySelector(`input[name=${name}], textarea[name=${name}]`));
    field.value = value;
    if (name === Object.keys(fields).at(-1)) field.form?.requestSubmit(field.form.querySelector("[type=submit]"));
  }
}
