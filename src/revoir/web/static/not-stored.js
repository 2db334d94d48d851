const record = document.getElementById("record");

record?.form.addEventListener("submit", () => {
  record.textContent = "Recording…";
  record.disabled = true;
});

// Going back through the history keeps the reader's place in the page.
document.getElementById("back").addEventListener("click", (event) => {
  if (history.length > 1 && document.referrer) {
    event.preventDefault();
    history.back();
  }
});
