// The inbox: which row is open, which are selected, and the keys.

const queue = document.getElementById("queue");
const pane = document.getElementById("pane");
const everything = queue.querySelector("[data-select-all]");
const ticks = () => [...queue.querySelectorAll("[name=call]")];
const openRow = () => queue.querySelector(`[data-row="${pane.querySelector("[data-call]")?.dataset.call}"]`);
// Long enough that the second half of a double click cannot decide a call that has only just appeared.
const PAUSE_MS = 600;
let selected = new Set();

function showSelection() {
  const all = ticks();
  all.forEach((tick) => (tick.checked = selected.has(tick.value)));
  selected = new Set(all.filter((tick) => tick.checked).map((tick) => tick.value));
  queue.querySelector("[data-selected]").textContent = selected.size;
  if (!everything) return;
  everything.disabled = !all.length;
  everything.checked = all.length > 0 && selected.size === all.length;
  everything.indeterminate = selected.size > 0 && !everything.checked;
}

function showOpenRow() {
  queue.querySelector("[aria-current]")?.removeAttribute("aria-current");
  openRow()?.querySelector("a").setAttribute("aria-current", "true");
}

function paneChanged() {
  pane.scrollTop = 0;
  window.scrollTo(0, 0);
  openRow()?.scrollIntoView({ block: "nearest" });
  for (const button of pane.querySelectorAll("[data-deliberate]")) {
    button.disabled = true;
    setTimeout(() => (button.disabled = false), PAUSE_MS);
  }
  document.getElementById("announcer").textContent = pane.querySelector("h2").textContent;
}

function move(step) {
  const links = [...queue.querySelectorAll("[data-row] a")];
  const focused = links.indexOf(document.activeElement);
  const link = links[(focused >= 0 ? focused : links.indexOf(openRow()?.querySelector("a"))) + step];
  link?.focus();
  link?.click();
}

queue.addEventListener("change", ({ target }) => {
  const chosen = target === everything ? (target.checked ? ticks() : []) : ticks().filter((tick) => tick.checked);
  selected = new Set(chosen.map((tick) => tick.value));
  showSelection();
});

document.addEventListener("htmx:afterSettle", ({ target }) => {
  if (target === pane) paneChanged();
  showOpenRow();
  showSelection();
  const empty = pane.querySelector("[data-fill-from]");
  if (empty && target.id === "rows" && target.querySelector("[data-row]")) htmx.ajax("GET", empty.dataset.fillFrom, pane);
});

document.addEventListener("decided", () => {
  document.querySelector("#dialog > dialog")?.close();
  // Once the next call is in place, so that the keys go on from it.
  setTimeout(() => pane.querySelector("h2[tabindex]")?.focus({ preventScroll: true }), 50);
});

document.addEventListener("keydown", (event) => {
  const typing = event.target.matches("textarea, select, input:not([type=checkbox])");
  if (typing || event.ctrlKey || event.metaKey || event.altKey || document.querySelector("dialog[open]")) return;
  const act = {
    j: () => move(1),
    k: () => move(-1),
    x: () => openRow()?.querySelector("[name=call]")?.click(),
    d: () => pane.querySelector("[data-key=d]")?.click(),
    e: () => pane.querySelector("[data-key=e]")?.click(),
  }[event.key.toLowerCase()];
  if (!act) return;
  event.preventDefault();
  act();
});

showOpenRow();
showSelection();
