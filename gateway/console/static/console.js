// Keeps pages current. All markup comes from the console's own templates, and forms work without this script.
const POLL_MS = 1000;
const WARY_MS = 600;
const UNITS = [["day", 86400], ["hour", 3600], ["minute", 60]];
const relative = new Intl.RelativeTimeFormat("en");
const dated = new Intl.DateTimeFormat("en", {
  month: "short", day: "numeric", hour: "2-digit", minute: "2-digit", second: "2-digit", hourCycle: "h23",
});
const title = document.title;
const all = (selector, root = document) => [...root.querySelectorAll(selector)];
const pause = (ms) => new Promise((resolve) => setTimeout(resolve, ms));

function showTimes() {
  for (const element of all("time")) {
    const moment = new Date(element.dateTime);
    const seconds = (moment - Date.now()) / 1000;
    const [unit, size] = UNITS.find(([, length]) => Math.abs(seconds) >= length) ?? [];
    const distance = unit ? relative.format(Math.round(seconds / size), unit) : seconds > 0 ? "soon" : "just now";
    element.title = moment.toString();
    element.textContent = element.dataset.style === "relative" ? distance : dated.format(moment);
  }
}

// A button that has just appeared ignores clicks, which were meant for whatever was there before.
async function beWary(root) {
  const buttons = all("[data-wary]", root);
  for (const button of buttons) button.disabled = true;
  await pause(WARY_MS);
  for (const button of buttons) button.disabled = Boolean(button.closest(".gone"));
}

// Cards are added at the end. One that is gone keeps its place and its note, so that nothing moves.
function merge(fresh) {
  for (const list of all("[data-live]")) {
    const cards = new Map(all("[data-key]", fresh.getElementById(list.id)).map((card) => [card.dataset.key, card]));
    for (const card of all("[data-key]:not(.gone)", list)) {
      if (cards.delete(card.dataset.key)) continue;
      card.classList.add("gone");
      for (const button of all("button", card)) button.disabled = true;
    }
    for (const card of cards.values()) {
      list.append(card);
      beWary(card);
    }
    if (list.id === "waiting" && cards.size) {
      document.getElementById("news").textContent = `Waiting: ${all("h2", list).at(-1).textContent}`;
    }
  }
  showTimes();
}

function sweep() {
  for (const card of all(".gone")) {
    if (!card.querySelector("[name=note]")?.value) card.remove();
  }
}

async function follow(url) {
  for (let shown; ; await pause(POLL_MS)) {
    try {
      const { counts, stamp } = await (await fetch(url, { redirect: "error" })).json();
      for (const badge of all("[data-count]")) badge.textContent = counts[badge.dataset.count] || "";
      document.title = counts.inbox ? `(${counts.inbox}) ${title}` : title;
      if (stamp !== shown && document.querySelector("[data-live]")) {
        const html = await (await fetch(location.pathname)).text();
        merge(new DOMParser().parseFromString(html, "text/html"));
        shown = stamp;
      }
      if (document.hidden) sweep();
      document.getElementById("offline").hidden = true;
    } catch {
      document.getElementById("offline").hidden = false;
    }
  }
}

// 202 means that the panel's work is still going on.
async function load(panel) {
  const response = await fetch(panel.dataset.load, { redirect: "error" }).catch(() => null);
  if (!response?.ok) {
    panel.textContent = "This could not be loaded. Reload the page to try again.";
    return;
  }
  panel.innerHTML = await response.text();
  showTimes();
  if (response.status === 202) setTimeout(load, POLL_MS, panel);
}

showTimes();
setInterval(showTimes, 15000);
beWary(document);
all("[data-load]").forEach(load);
if (document.body.dataset.pulse) follow(document.body.dataset.pulse);
