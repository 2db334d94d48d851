// Selecting rows of the table of pages: one, a run (with Shift), those shown, or all that match.

function setUp(form) {
  const boxes = [...form.querySelectorAll("[name=page]")];
  const shown = document.getElementById("select-shown");
  const status = document.getElementById("selected");
  const allMatching = form.elements.all_matching;
  const unselected = status.textContent;
  let anchor = null;

  function tick(some, checked) {
    for (const box of some) box.checked = checked;
    const count = boxes.filter((box) => box.checked).length;
    shown.checked = count === boxes.length;
    shown.indeterminate = count > 0 && !shown.checked;
    if (allMatching && !shown.checked) allMatching.checked = false;
    const selected = allMatching?.checked ? Number(status.dataset.total) : count;
    status.textContent = count ? `${selected.toLocaleString("en")} selected` : unselected;
  }

  form.addEventListener("click", ({ target, shiftKey }) => {
    const at = boxes.indexOf(target);
    if (target === shown || target === allMatching) {
      tick(boxes, target.checked);
    } else if (at >= 0) {
      const from = shiftKey ? (anchor ?? at) : at;
      tick(boxes.slice(Math.min(from, at), Math.max(from, at) + 1), target.checked);
      anchor = at;
    } else if (target.matches(".thumbnail, .url") && getSelection().isCollapsed) {
      target.closest("tr").querySelector(".title").click();
    }
  });
}

document.querySelectorAll("#selection").forEach(setUp);
