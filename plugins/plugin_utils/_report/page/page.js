const one = (selector) => document.querySelector(selector);
const all = (selector) => [...document.querySelectorAll(selector)];
const [search, chosenLabel, dialog, body, list] = ["#search", "#chosen", "dialog", "tbody", ".wide"].map(one);
const templates = all("template");
const HOUR = 3600e3;
const OLD_HOURS = 48;
const TYPING_PAUSE = 1500;

function showAges(within) {
  for (const time of within.querySelectorAll("time")) {
    const hours = Math.floor((Date.now() - Date.parse(time.dateTime)) / HOUR);
    const isOld = hours >= OLD_HOURS;
    time.title = `${time.dateTime.slice(0, 16).replace("T", " ")} UTC`;
    if (hours >= 0) time.textContent = isOld ? `${Math.floor(hours / 24)} days ago` : hours ? `${hours} h ago` : "this hour";
    time.classList.toggle("old", isOld);
  }
}

showAges(body);
const hosts = [...body.rows].map((row, place) => {
  const words = [...row.cells].slice(0, -2).map((cell) => cell.textContent);
  row.classList.toggle("stale", row.querySelector("time.old") !== null);
  return {
    row,
    place,
    name: row.cells[0].textContent,
    text: `${words.join(" ")} ${row.dataset.words}`.normalize("NFKC").toLowerCase(),
    joinedCards: row.querySelector("[data-cards]").textContent.toLowerCase().replaceAll(" ", ""),
    versions: Object.assign(Object.create(null), JSON.parse(row.dataset.versions)),
  };
});
const names = new Map([
  ...hosts.flatMap((host) => Object.keys(host.versions).map((key) => [key, key])),
  ...Object.entries(JSON.parse(search.dataset.names)),
]);
const stale = hosts.filter((host) => host.row.classList.contains("stale"));
Object.assign(one("#stale"), { hidden: !stale.length, textContent: `${stale.length} not seen for ${OLD_HOURS / 24} days or more` });
one("#stale").dataset.hosts = stale.map((host) => host.place).join(" ");

// All that Back and Forward follow is in the address: q, show and host.
const state = () => new URLSearchParams(location.hash.slice(1));

function go(changes, method = "pushState") {
  const next = state();
  for (const [key, value] of Object.entries(changes)) value ? next.set(key, value) : next.delete(key);
  if (`${next}` !== `${state()}`) history[method](null, "", location.href.split("#")[0] + (`${next}` && `#${next}`));
  render();
}

function render() {
  const { q = "", show, host: name } = Object.fromEntries(state());
  const buttons = all("[data-hosts]");
  const chosen = buttons.find((button) => button.dataset.title === show);
  const places = chosen && new Set(chosen.dataset.hosts.split(" "));
  const tests = testsOf(q, names);
  for (const host of hosts) {
    host.row.hidden = (places && !places.has(`${host.place}`)) || !tests.every((test) => test(host));
  }
  if (search.value !== q) search.value = q;
  for (const button of buttons) button.setAttribute("aria-pressed", button === chosen);
  Object.assign(chosenLabel, { hidden: !chosen, textContent: show ?? "" });
  const count = hosts.filter((host) => !host.row.hidden).length;
  one("#shown").value = `${count} of ${hosts.length}`;
  one("#none").hidden = count > 0 || !hosts.length;

  const open = hosts.find((host) => host.name === name);
  const unknown = name && !open ? `host named "${name}"` : show && !chosen ? `group of hosts "${show}"` : "";
  Object.assign(one("#notice"), { hidden: !unknown, textContent: unknown && `This report has no ${unknown}.` });
  if (unknown) one("#notice").scrollIntoView({ block: "nearest" });
  if (!open) return dialog.close();
  one("article").replaceChildren(templates[open.place].content.cloneNode(true));
  showAges(dialog);
  if (!dialog.open) dialog.showModal();
  dialog.scrollTop = 0;
}

function filter(changes, method) {
  go({ host: "", ...changes }, method);
  list.scrollTop = 0;
}

// Letters typed in one go are one step of the history.
let typedAt = -Infinity;
function onInput(event) {
  const [before, now] = [state().get("q") ?? "", search.value];
  const goesOn = before && event.timeStamp - typedAt < TYPING_PAUSE && Math.abs(now.length - before.length) <= 1;
  typedAt = event.timeStamp;
  filter({ q: now }, goesOn ? "replaceState" : "pushState");
}

function choose(button) {
  const isChosen = button.getAttribute("aria-pressed") === "true";
  filter({ show: isChosen ? "" : button.dataset.title });
  if (isChosen) return;
  chosenLabel.focus({ preventScroll: true });
  one("#hosts").scrollIntoView({ block: "nearest" });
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
  list.scrollTop = 0;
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

// The dialog's own `close` event comes late, and also after Back has closed it.
function close(event) {
  event.preventDefault();
  go({ host: "" });
}

for (const button of all("[data-hosts]")) button.addEventListener("click", () => choose(button));
for (const heading of all("thead th")) heading.addEventListener("click", () => sort(heading));
for (const host of hosts) host.row.querySelector("button").addEventListener("click", () => go({ host: host.name }));
chosenLabel.addEventListener("click", () => {
  filter({ show: "" });
  search.focus();
});
one(".skip").addEventListener("click", () => search.focus());
search.addEventListener("input", onInput);
dialog.addEventListener("click", (event) => event.target === dialog && close(event));
for (const kind of ["submit", "cancel"]) dialog.addEventListener(kind, close);
document.addEventListener("keydown", onKey);
window.addEventListener("popstate", () => {
  typedAt = -Infinity;
  render();
});
render();
