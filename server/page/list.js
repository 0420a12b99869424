// The side of the page: the user's conversations, their search, and what the user has spent.

import * as api from "./api.js";
import { $, copyOf, dollars, on } from "./ui.js";

const pageSize = 30;
let pages = 1; // that are shown
let loading = new AbortController();
let shown; // the JSON of what the list has

export const labels = { done: "", awaiting_approval: "needs you", max_rounds: "round limit", max_cost: "cost limit" };

function when(time) {
  const date = new Date(time);
  const today = date.toDateString() === new Date().toDateString();
  return date.toLocaleString(undefined, today ? { timeStyle: "short" } : { month: "short", day: "numeric" });
}

function itemOf(conversation) {
  const { id, title, match, status, pinned, link, asked, cost_usd: cost, cost_estimated: ceiling } = conversation;
  const item = copyOf("conversation-item");
  const part = (name) => item.querySelector(name);
  part("a").href = `#/runs/${id}`;
  part(".title").textContent = title;
  part(".match").textContent = match === title ? "" : match;
  part(".status").textContent = labels[status] ?? status;
  part(".status").classList.add(status);
  part(".about").textContent = [pinned && "Pinned", link && "Shared", when(asked), cost !== null && dollars(cost, ceiling)].filter(Boolean).join(" · ");
  return item;
}

/** Marks the conversation that is open. */
export function markOpen() {
  for (const link of $("conversations").querySelectorAll("a")) link.ariaCurrent = link.hash === location.hash ? "page" : null;
}

async function loadList(signal) {
  const q = $("search").value.trim();
  const all = [];
  let before = "";
  for (let n = 0; n < pages && before !== undefined; n++) {
    const page = await api.get(`conversations?${new URLSearchParams({ q, before, limit: pageSize })}`, signal);
    all.push(...page.conversations);
    before = page.next;
  }
  $("older").hidden = !before;
  $("none").textContent = all.length ? "" : q ? "No conversation has these words." : "Your conversations will be listed here.";
  if (shown === JSON.stringify(all)) return; // a redraw would swallow a click that has begun
  shown = JSON.stringify(all);
  const focused = $("conversations").contains(document.activeElement) && document.activeElement.hash;
  $("conversations").replaceChildren(...all.map(itemOf));
  [...$("conversations").querySelectorAll("a")].find((link) => link.hash === focused)?.focus();
  markOpen();
}

async function loadAccount(signal) {
  const { name, spent_today_usd: spent, spent_estimated: ceiling, daily_usd: cap } = await api.get("me", signal);
  $("name").textContent = $("name").title = name;
  $("spent").textContent = `${dollars(spent, ceiling)}${cap ? ` of ${dollars(cap)}` : ""} today`;
  Object.assign($("allowance"), { hidden: !cap, value: cap ? spent / cap : 0 });
}

/** Shows the list and the account as the server now has them. */
export function refresh() {
  loading.abort();
  const { signal } = (loading = new AbortController());
  return Promise.all([loadList(signal), loadAccount(signal)]);
}

/** Opens or closes the side on a narrow screen, where it covers the conversation. */
export function showSide(open) {
  $("app").classList.toggle("side-open", open);
  $("menu").ariaExpanded = $("main").inert = open;
  if (open) $("new").focus();
}

on("older", "click", () => (pages++, refresh()));
on("search", "input", () => ((pages = 1), refresh()));
on("menu", "click", () => showSide(true));
on("shade", "click", () => showSide(false));
$("side").addEventListener("click", (event) => event.target.closest("a") && showSide(false));
addEventListener("resize", () => $("main").inert && !$("menu").offsetParent && showSide(false));
addEventListener("keydown", (event) => {
  if (event.key !== "Escape" || !$("main").inert) return;
  showSide(false);
  $("menu").focus();
});
