// The theme switch, the keys, and conveniences for rows and filters. Every page works without this file.
const root = document.documentElement;
root.classList.add("scripted");
if (localStorage.getItem("theme")) root.dataset.theme = localStorage.getItem("theme");

// Pages are written in the viewer's time zone. A first one that came in another is asked for again.
const zoneCookie = `callgate_zone=${Intl.DateTimeFormat().resolvedOptions().timeZone}`;
const knowsZone = () => document.cookie.split("; ").includes(zoneCookie);
if ("utcOffset" in root.dataset && !knowsZone()) {
  document.cookie = `${zoneCookie}; path=/; max-age=31536000; samesite=lax`;
  if (knowsZone() && Number(root.dataset.utcOffset) !== -new Date().getTimezoneOffset()) location.reload();
}

function switchTheme() {
  const dark = root.dataset.theme ? root.dataset.theme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
  root.dataset.theme = dark ? "light" : "dark";
  localStorage.setItem("theme", root.dataset.theme);
}

function step(by) {
  const stops = [...document.querySelectorAll("[data-stop]")];
  const here = stops.indexOf(document.activeElement);
  stops[Math.max(0, Math.min(stops.length - 1, here + by))]?.focus();
}

function closeMenus(except) {
  for (const menu of document.querySelectorAll(".menu[open]")) menu.open = menu.contains(except);
}

// A chart is one stop of the Tab key, and the arrows move within it.
function chooseBar(bar) {
  for (const each of bar.closest(".plot").querySelectorAll("a")) each.tabIndex = each === bar ? 0 : -1;
}

function moveInChart(event) {
  const bars = [...(event.target.closest(".plot")?.querySelectorAll("a") ?? [])];
  const here = bars.indexOf(event.target);
  const next = bars[{ ArrowLeft: here - 1, ArrowRight: here + 1, Home: 0, End: bars.length - 1 }[event.key]];
  if (!next) return;
  event.preventDefault();
  next.focus();
}

// What the filter menus show, even if Filter has not been pressed yet.
function addChoices(query) {
  for (const { name, value } of document.querySelectorAll(".filters label > [name]")) query.set(name, value);
}

function dropEmpty(query) {
  for (const [name, value] of [...query]) if (!value) query.delete(name);
}

const keys = {
  "/": () => document.querySelector("#search")?.select(),
  j: () => step(1),
  k: () => step(-1),
  t: switchTheme,
};

addEventListener("keydown", (event) => {
  if (event.ctrlKey || event.metaKey || event.altKey) return;
  const isTyping = event.target.matches("input:not([type=radio]), select");
  if (event.key === "Escape") {
    const summary = document.querySelector(".menu[open] > summary");
    closeMenus(null);
    if (summary) summary.focus();
    else if (isTyping) event.target.blur();
  } else if (!isTyping && Object.hasOwn(keys, event.key)) {
    event.preventDefault();
    keys[event.key]();
  } else {
    moveInChart(event);
  }
});

addEventListener("focusin", ({ target }) => {
  closeMenus(target);
  const readout = target.closest?.(".plot")?.querySelector(".readout");
  if (!readout || !target.matches("a")) return;
  chooseBar(target);
  readout.textContent = target.querySelector("title").textContent.replaceAll("\n", " · ");
});

addEventListener("DOMContentLoaded", () => {
  for (const plot of document.querySelectorAll(".plot:has(a)")) chooseBar(plot.querySelector("a"));
});

addEventListener("click", (event) => {
  if (event.target.closest("#theme")) switchTheme();
  closeMenus(event.target);
  // A whole row or tile opens its link. A link stretched over it would cover its tooltips and keep its text from being copied.
  if (event.target.closest("a, input, button, .choice") || !getSelection().isCollapsed) return;
  event.target.closest("tr, .figures > div")?.querySelector("a[data-stop], dt a")?.dispatchEvent(new MouseEvent("click", event));
});

addEventListener("change", () => {
  for (const link of document.querySelectorAll(".segments > a")) {
    const address = new URL(link.href);
    addChoices(address.searchParams);
    dropEmpty(address.searchParams);
    link.dataset.applied ??= link.href;
    link.href = address;
  }
});

addEventListener("formdata", ({ target, formData }) => {
  if (target.matches("[data-filters]")) addChoices(formData);
  dropEmpty(formData);
}, true);

// After Back, a browser shows the page as it was left, with choices that its address does not hold.
addEventListener("pageshow", ({ persisted }) => {
  if (!persisted) return;
  for (const form of document.querySelectorAll("[data-filters]")) form.reset();
  for (const link of document.querySelectorAll("[data-applied]")) link.href = link.dataset.applied;
  closeMenus(null);
});
