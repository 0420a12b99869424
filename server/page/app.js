// The page around a conversation: signing in, the list of runs and the box to ask in.

import * as api from "./api.js";
import { Thread } from "./thread.js";

const $ = (id) => document.getElementById(id);
const copyOf = (id) => $(id).content.firstElementChild.cloneNode(true);

let account; // of the token
let thread; // undefined before the first question
let files = []; // to send with the next
let key; // of the question as it stands, so that sending it again after a lost answer starts one run
let sending = false;

// What goes wrong

function complain(error) {
  if (error?.status === 401) return signOut("That token is not one of this server's.");
  const text = !error ? "" : error instanceof TypeError ? "the server cannot be reached" : error.message;
  $("problem").textContent = text.charAt(0).toUpperCase() + text.slice(1);
}

/** Returns a handler that shows what goes wrong in action. */
const guarded = (action) => async (event) => {
  complain(null);
  try {
    await action(event);
  } catch (error) {
    complain(error);
  }
};

// Signing in

function signOut(reason = "") {
  api.token.forget();
  thread?.close();
  account = thread = undefined;
  $("runs").replaceChildren();
  $("app").hidden = true;
  $("sign-in").hidden = false;
  $("sign-in-problem").textContent = reason;
  $("token").focus();
}

async function route() {
  const given = location.hash.match(/^#token=(.+)/);
  if (given) {
    api.token.set(decodeURIComponent(given[1]));
    history.replaceState(null, "", location.pathname);
    $("runs").replaceChildren(); // they may be another token's
  }
  if (!api.token.get()) return signOut();
  if (given || !account) {
    try {
      await refresh();
    } catch (error) {
      if (error.status === 401) throw error;
      complain(error);
    }
  }
  $("sign-in").hidden = true;
  $("app").hidden = false;
  showSide(false);
  thread?.close();
  const id = location.hash.match(/^#\/runs\/(\w+)$/)?.[1];
  thread = id && new Thread(id, $("thread"), $("scroller"), { changed, connected, failed: complain });
  thread?.follow();
  update();
  if (!thread || matchMedia("(hover: hover)").matches) $("question").focus();
}

$("sign-in").addEventListener("submit", guarded((event) => {
  event.preventDefault();
  const typed = $("token").value.trim();
  $("token").value = "";
  api.token.set(/^[!-~]+$/.test(typed) ? typed : "-"); // a header holds nothing else
  return route();
}));
$("sign-out").addEventListener("click", () => {
  [$("question").value, files] = ["", []]; // the next person must not find them
  signOut();
  edited();
});
addEventListener("hashchange", guarded(route));

// The list of runs

const dollars = (usd) => `$${usd.toFixed(usd < 1 && usd !== Math.round(usd * 100) / 100 ? 4 : 2)}`;

function when(time) {
  const date = new Date(time);
  const today = date.toDateString() === new Date().toDateString();
  return date.toLocaleString(undefined, today ? { timeStyle: "short" } : { month: "short", day: "numeric" });
}

const labels = { done: "", awaiting_approval: "needs approval", max_rounds: "round limit", max_cost: "cost limit" };

function itemOf(run) {
  const item = copyOf("run-item");
  const status = item.querySelector(".status");
  item.dataset.id = run.id;
  item.querySelector("a").href = `#/runs/${run.id}`;
  item.querySelector(".title").textContent = run.question.slice(0, 200);
  status.textContent = labels[run.status] ?? run.status;
  status.classList.add(run.status);
  const cost = run.cost_usd === null ? [] : [dollars(run.cost_usd)];
  const cache = run.status === "done" ? [`${Math.round(100 * run.cache_hit_rate)}% cached`] : [];
  item.querySelector(".figures-of").textContent = [when(run.started), ...cost, ...cache].join(" · ");
  return item;
}

/** Puts the newest page at the top of the list, or adds the page before a cursor at its end. */
async function listRuns(before = "") {
  const page = await api.get(`runs?limit=30&before=${before}`);
  const list = $("runs");
  const ids = new Set(page.runs.map((run) => run.id));
  const focused = list.contains(document.activeElement) && document.activeElement.hash;
  if (before || !list.children.length) {
    $("older").hidden = !page.next;
    $("older").value = page.next;
  }
  for (const item of [...list.children]) {
    if (ids.has(item.dataset.id)) item.remove();
  }
  list[before ? "append" : "prepend"](...page.runs.map(itemOf));
  [...list.querySelectorAll("a")].find((link) => link.hash === focused)?.focus();
  update();
}

async function refresh() {
  [account] = await Promise.all([api.get("me"), listRuns()]);
  const { name, spent_today_usd: spent, daily_usd: cap } = account;
  $("name").textContent = name;
  $("spent").textContent = `${dollars(spent)}${cap ? ` of ${dollars(cap)}` : ""} today`;
  Object.assign($("allowance"), { hidden: !cap, value: cap ? spent / cap : 0 });
}

let refreshing;
function refreshSoon() {
  clearTimeout(refreshing);
  refreshing = setTimeout(() => refresh().catch(() => {}), 100); // the next one will do
}

function showSide(open) {
  $("app").classList.toggle("side-open", open);
  $("menu").ariaExpanded = open;
  $("main").inert = open;
  if (open) $("new").focus();
}

$("older").addEventListener("click", guarded(() => listRuns($("older").value)));
$("menu").addEventListener("click", () => showSide(true));
$("shade").addEventListener("click", () => showSide(false));
$("side").addEventListener("click", (event) => event.target.closest("a") && showSide(false));
addEventListener("resize", () => $("menu").offsetParent || showSide(false));
setInterval(() => account && !document.hidden && $("runs").querySelector(".running") && refreshSoon(), 5000);

// The conversation

function changed() {
  update();
  refreshSoon();
}

function connected(is) {
  $("app").classList.toggle("offline", !is);
  update();
}

/** Brings the controls in line with the state. */
function update() {
  const status = thread?.status;
  const running = status === "running";
  const offline = running && $("app").classList.contains("offline");
  $("app").classList.toggle("empty", !thread);
  $("question").placeholder = thread ? "Ask a follow-up" : "Ask about your data";
  $("question").style.height = "";
  if ($("question").value) $("question").style.height = `${$("question").scrollHeight}px`;
  $("cancel").hidden = !running && status !== "awaiting_approval";
  $("delete").hidden = running || !$("thread").querySelector(".chip");
  $("send").hidden = running;
  $("send").disabled = sending || !$("question").value.trim();
  $("hint").textContent = sending && files.length ? "Reading your files…" : offline ? "Reconnecting…" : "";
  $("spoken").textContent = !status ? "" : `Run ${labels[status] || status}`;
  $("no-runs").hidden = $("runs").children.length > 0;
  for (const item of $("runs").children) item.firstElementChild.ariaCurrent = item.dataset.id === thread?.id ? "page" : null;
  const question = thread && $("thread").querySelector("h2")?.textContent.slice(0, 80);
  document.title = question ? `${question} · reckon` : "reckon";
}

/** Sends a request about the conversation, and shows what comes of it. */
async function act(verb, body) {
  const subject = thread;
  try {
    await api.post(`${subject.path}/${verb}`, body);
  } finally {
    if (subject === thread) thread.follow();
  }
  if (matchMedia("(hover: hover)").matches) $("question").focus({ preventScroll: true });
}

$("cancel").addEventListener("click", guarded(() => act("cancel")));
$("report").addEventListener("click", guarded(() => api.download(`${thread.path}/report`, `reckon-${thread.id}.html`)));
$("delete").addEventListener("click", guarded(async () => {
  if (!confirm("Delete the files that were uploaded to this conversation and made by it? Its questions and answers stay.")) return;
  await api.remove(`${thread.path}/files`);
  await route();
}));

$("thread").addEventListener("click", guarded(async (event) => {
  // The second click of a double click could land on the next approval, which has just moved up.
  if (event.detail > 1 && event.target.closest("button")) return event.preventDefault();
  const link = event.target.closest("a[href]");
  if (link) link.target = "_blank";
  const { download, seq, resume } = event.target.closest("button")?.dataset ?? {};
  if (download) await api.download(thread.filePath(download, seq), download.split("/").pop());
  if (resume !== undefined) await act("resume");
}));

// Deny is the form's first button, so that Enter in the box for a reason never approves.
$("thread").addEventListener("submit", guarded((event) => {
  event.preventDefault();
  const form = event.target;
  const approve = event.submitter.value === "approve";
  return act("approvals", { call: form.dataset.call, approve, reason: approve ? "" : form.elements.reason.value });
}));

// Asking

const size = (bytes) => (bytes < 1e6 ? `${Math.ceil(bytes / 1e3)} kB` : `${(bytes / 1e6).toFixed(1)} MB`);

function edited() {
  key = undefined;
  $("attached").replaceChildren(...files.map((file) => {
    const item = copyOf("file-item");
    item.querySelector(".gist").textContent = file.name;
    item.querySelector("small").textContent = size(file.size);
    item.querySelector("button").ariaLabel = `Remove ${file.name}`;
    item.querySelector("button").addEventListener("click", () => attach([], file.name));
    return item;
  }));
  update();
}

function attach(added, ...removed) {
  const names = [...added].map((file) => file.name).concat(removed);
  files = [...files.filter((file) => !names.includes(file.name)), ...added];
  complain(null);
  edited();
  $("question").focus();
}

$("composer").addEventListener("submit", guarded(async (event) => {
  event.preventDefault();
  if ($("send").disabled || $("send").hidden) return;
  let body = { question: $("question").value.trim() };
  if (files.length) {
    if (files.reduce((sum, file) => sum + file.size, 0) > account?.max_upload) throw new Error(`this server takes ${size(account.max_upload)} of files at once`);
    const { question } = body;
    body = new FormData();
    body.append("question", question);
    for (const file of files) body.append("file", file);
  }
  const subject = thread;
  key ??= crypto.getRandomValues(new Uint32Array(4)).join("-");
  sending = true;
  update();
  try {
    const { id } = await api.post(subject ? `${subject.path}/messages` : "runs", body, { "Idempotency-Key": key });
    [$("question").value, files] = ["", []];
    edited();
    if (thread?.id === id) thread.follow();
    else location.hash = `#/runs/${id}`;
  } finally {
    sending = false;
    update();
  }
}));

$("question").addEventListener("input", edited);
$("question").addEventListener("keydown", (event) => {
  if (event.key === "Enter" && !event.shiftKey && !event.isComposing) {
    event.preventDefault();
    $("composer").requestSubmit();
  }
});
$("question").addEventListener("paste", ({ clipboardData: pasted }) => {
  if (pasted.files.length && !pasted.types.includes("text/plain")) attach(pasted.files); // copied cells come with a picture of them
});
$("attach").addEventListener("click", () => $("picker").click());
$("picker").addEventListener("change", () => {
  attach($("picker").files);
  $("picker").value = "";
});

for (const type of ["dragover", "dragleave", "drop"]) {
  addEventListener(type, (event) => {
    if (!event.dataTransfer.types.includes("Files")) return;
    event.preventDefault();
    $("app").classList.toggle("dropping", type === "dragover" || (type === "dragleave" && event.relatedTarget !== null));
    if (type === "drop") attach(event.dataTransfer.files);
  });
}

addEventListener("keydown", (event) => {
  if (event.key === "Escape" && $("main").inert) {
    showSide(false);
    $("menu").focus();
  } else if (event.key === "/" && !event.target.matches("input, textarea")) {
    event.preventDefault();
    $("question").focus();
  }
});

guarded(route)();
