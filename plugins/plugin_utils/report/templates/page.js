"use strict";
const [filter, status, cause] = ["filter", "status", "cause"].map((id) => document.getElementById(id));
const rows = [...document.querySelectorAll("#matrix tbody tr")].map((row) => ({
  row,
  text: [...row.cells].map((cell) => cell.textContent).join(" ").toLowerCase(),
  causes: JSON.parse(row.dataset.causes),
}));

function narrow() {
  const words = filter.value.toLowerCase().split(/\s+/);
  for (const { row, text, causes } of rows) {
    const fits = (!status.value || row.dataset.status === status.value) && (!cause.value || causes.includes(cause.value));
    row.hidden = !(fits && words.every((word) => text.includes(word)));
  }
  const shown = rows.filter(({ row }) => !row.hidden).length;
  document.getElementById("shown").value = shown < rows.length ? `${shown} of ${rows.length} hosts` : "";
}

for (const control of [filter, status, cause]) {
  control.hidden = false;
  control.addEventListener("input", narrow);
}
filter.addEventListener("keydown", (event) => {
  if (event.key === "Enter") rows.find(({ row }) => !row.hidden)?.row.querySelector("a").click();
});
document.addEventListener("keydown", (event) => {
  if (event.key !== "/" || event.target === filter) return;
  event.preventDefault();
  filter.focus();
});

// With scripts on, a noscript element is only text, so a thousand hosts' details cost nothing until one is chosen.
function choose() {
  const source = document.querySelector(`noscript[data-host="${CSS.escape(location.hash.slice(1))}"]`);
  const shown = source ?? (document.getElementById("chosen").firstChild ? null : document.querySelector("noscript"));
  if (shown) document.getElementById("chosen").innerHTML = shown.textContent;
  if (source) document.getElementById("chosen").focus();
}
window.addEventListener("hashchange", choose);
choose();
