// Keeps the Approvals page current, and answers without leaving it. A card that is still pending is never replaced,
// so what has been typed in it stays.
const REFRESH_MS = 1500;
const SETTLE_MS = 800;
const NOTICE_MS = 6000;
const pending = document.querySelector("#pending");
const notice = document.querySelector("#status");
const nameField = document.querySelector("#name");
let asked = 0, shown = 0, isStale = false, settling, fading;

function say(text, tone, stays = false) {
  clearTimeout(fading);
  notice.textContent = text;
  notice.className = `card ${tone}`;
  if (text && !stays) fading = setTimeout(() => say("", ""), NOTICE_MS);
}

async function load(options) {
  const response = await fetch("/approvals", { signal: AbortSignal.timeout(15000), ...options });
  return { response, page: new DOMParser().parseFromString(await response.text(), "text/html") };
}

// When cards move, a press that was meant for one must not land on another.
function settle() {
  clearTimeout(settling);
  pending.classList.add("settling");
  settling = setTimeout(() => pending.classList.remove("settling"), SETTLE_MS);
}

function update(page) {
  const places = () => [...pending.children].map((card) => [card, card.offsetTop, card.offsetLeft]);
  const before = places();
  for (const card of [...pending.children]) if (!page.getElementById(card.id)) card.remove();
  for (const part of document.querySelectorAll("[data-live]")) {
    const fresh = page.getElementById(part.id);
    if (fresh && fresh.innerHTML !== part.innerHTML) part.replaceChildren(...fresh.childNodes);
  }
  for (const card of page.querySelectorAll("#pending > li")) if (!document.getElementById(card.id)) pending.append(card);
  if (before.some(([card, top, left]) => !card.isConnected || card.offsetTop !== top || card.offsetLeft !== left)) settle();
  document.title = page.title;
}

async function refresh() {
  const number = ++asked;
  try {
    const { response, page } = await load();
    if (response.status === 401) return location.reload();
    if (!response.ok) throw new Error(response.statusText);
    if (number > shown) update(page);
    shown = Math.max(shown, number);
    if (isStale) say("", "");
    isStale = false;
  } catch {
    isStale = true;
    say("This page is out of date: callgate cannot be reached. Trying again…", "warn", true);
  }
}

async function answer(event) {
  event.preventDefault();
  const card = event.target.closest(".approval");
  if (card.classList.contains("sending")) return;
  const body = new URLSearchParams(new FormData(event.target, event.submitter));
  body.set("by", nameField.value);
  card.classList.add("sending");
  try {
    const { response, page } = await load({ method: "POST", body });
    const done = `${body.get("answer") === "approve" ? "Approved" : "Refused"}: ${card.querySelector("h2").textContent}`;
    say(response.ok ? done : page.querySelector(".notice p")?.textContent ?? "Not recorded.", response.ok ? "good" : "bad");
  } catch {
    say("callgate did not confirm the answer. If the call is still here, answer again.", "bad");
  }
  await refresh();
  card.classList.remove("sending");
}

async function keepCurrent() {
  await refresh();
  setTimeout(keepCurrent, REFRESH_MS);
}

if (nameField) {
  nameField.value = localStorage.getItem("name") ?? "";
  nameField.addEventListener("input", () => localStorage.setItem("name", nameField.value));
}
pending.addEventListener("submit", answer);
document.addEventListener("visibilitychange", () => document.hidden || refresh());
setTimeout(keepCurrent, REFRESH_MS);
