"use strict";

const one = (selector) => document.querySelector(selector);
const all = (selector) => [...document.querySelectorAll(selector)];
const [search, chosenLabel, dialog, body] = ["#search", "#chosen", "dialog", "tbody"].map(one);
const templates = all("template");
const hosts = [...body.rows].map((row, place) => ({
  row,
  place,
  name: row.cells[0].textContent,
  text: `${row.textContent} ${row.dataset.findings}`.toLowerCase(),
}));
let chosen = null;

function filter() {
  const words = search.value.toLowerCase().split(/\s+/);
  const places = chosen && new Set(chosen.dataset.hosts.split(" ").map(Number));
  for (const host of hosts) {
    host.row.hidden = (places && !places.has(host.place)) || !words.every((word) => host.text.includes(word));
  }
  one("#shown").value = `${hosts.filter((host) => !host.row.hidden).length} of ${hosts.length}`;
}

function choose(button) {
  chosen?.setAttribute("aria-pressed", "false");
  chosen = button === chosen ? null : button;
  chosen?.setAttribute("aria-pressed", "true");
  chosenLabel.hidden = !chosen;
  chosenLabel.textContent = chosen?.dataset.title ?? "";
  filter();
  if (chosen) chosenLabel.focus({ preventScroll: true });
  if (chosen) body.querySelector("tr:not([hidden])")?.scrollIntoView({ block: "center" });
}

function sort(heading) {
  const direction = heading.getAttribute("aria-sort") === "ascending" ? -1 : 1;
  one("[aria-sort]").removeAttribute("aria-sort");
  heading.setAttribute("aria-sort", direction > 0 ? "ascending" : "descending");
  const { compare } = new Intl.Collator("en", { numeric: true });
  const keyed = hosts.map(({ row }) => {
    const cell = row.cells[heading.cellIndex];
    return { row, key: cell.dataset.order ?? cell.textContent };
  });
  // A tab sorts before a space, and both before a dot: 1.18.0~rc.1, 1.18.0, 1.18.0.1.
  const ordered = (key) => `${key.replaceAll("~", "\t")} `;
  // Empty cells go last in both directions.
  keyed.sort((a, b) => !a.key - !b.key || direction * compare(ordered(a.key), ordered(b.key)));
  body.replaceChildren(...keyed.map(({ row }) => row));
}

function show(host) {
  one("article").replaceChildren(templates[host.place].content.cloneNode(true));
  history.replaceState(null, "", `#${new URLSearchParams({ host: host.name })}`);
  if (!dialog.open) dialog.showModal();
  dialog.scrollTop = 0;
}

function showLinkedHost() {
  const name = new URLSearchParams(location.hash.slice(1)).get("host");
  const host = hosts.find((candidate) => candidate.name === name);
  if (host) show(host);
}

function onKey(event) {
  if (dialog.open || event.ctrlKey || event.metaKey || event.altKey) return;
  const row = event.target.closest("tbody tr");
  const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
  if (event.key === "/" && event.target !== search) {
    search.focus();
  } else if (step && (row || event.target === search)) {
    const shown = all("tbody tr:not([hidden])");
    (shown[shown.indexOf(row) + step]?.querySelector("button") ?? (step < 0 ? search : event.target)).focus();
  } else {
    return;
  }
  event.preventDefault();
}

for (const button of all("[data-hosts]")) button.addEventListener("click", () => choose(button));
for (const heading of all("thead th")) heading.addEventListener("click", () => sort(heading));
for (const host of hosts) host.row.querySelector("button").addEventListener("click", () => show(host));
chosenLabel.addEventListener("click", () => {
  choose(null);
  search.focus();
});
search.addEventListener("input", filter);
dialog.addEventListener("click", (event) => event.target === dialog && dialog.close());
dialog.addEventListener("close", () => dialog.open || history.replaceState(null, "", location.href.split("#")[0]));
document.addEventListener("keydown", onKey);
window.addEventListener("hashchange", showLinkedHost);
filter();
showLinkedHost();
