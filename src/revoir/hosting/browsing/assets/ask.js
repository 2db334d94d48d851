// Shows what was wrong with the last answer, and resolves with the next one.
function ask(complaint) {
  const form = this.querySelector("form");
  form.querySelector("[role=alert]").textContent = complaint;
  form.elements.sites.focus();
  return new Promise((resolve) => {
    form.onsubmit = (event) => {
      event.preventDefault();
      resolve(form.elements.sites.value);
    };
  });
}
