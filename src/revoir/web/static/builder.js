// The filter builder: each field offers the tests of its type. The server turns the rows into an expression.

function fit(row) {
  const [field, test, value, other] = row.querySelectorAll("select, input");
  const { tests, example } = field.selectedOptions[0].dataset;
  const chosen = test.value;
  test.replaceChildren(...tests.split("|").map((name) => new Option(name, name, false, name === chosen)));
  value.placeholder = example;
  value.hidden = !example;
  other.hidden = !test.value.endsWith("between");
}

function setUp(builder) {
  const toggle = document.getElementById("build");
  const blank = builder.querySelector("template");
  const add = document.getElementById("add-row");
  builder.querySelectorAll(".builder-row").forEach(fit);
  toggle.addEventListener("click", () => {
    builder.hidden = !builder.hidden;
    toggle.setAttribute("aria-expanded", !builder.hidden);
    builder.querySelector("[name=field]")?.focus();
  });
  add.addEventListener("click", () => {
    const row = blank.content.firstElementChild.cloneNode(true);
    blank.before(row);
    fit(row);
    row.firstElementChild.focus();
  });
  builder.addEventListener("change", ({ target }) => {
    if (target.matches(".builder-row select")) fit(target.parentElement);
  });
  builder.addEventListener("click", ({ target }) => {
    if (!target.matches(".drop-row")) return;
    target.parentElement.remove();
    add.focus();
  });
}

function pointAtMistake(input) {
  // Columns count characters, and a selection counts UTF-16 units.
  const start = [...input.value].slice(0, input.dataset.column - 1).join("").length;
  input.focus();
  input.setSelectionRange(start, start + input.value.slice(start).match(/^\S*/)[0].length);
}

document.querySelectorAll("#builder").forEach(setUp);
document.querySelectorAll("input[data-column]").forEach(pointAtMistake);
