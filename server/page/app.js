// The open conversation, and what can be done with it. The address says which it is, and the server how it stands.

import * as api from "./api.js";
import * as composer from "./composer.js";
import * as list from "./list.js";
import * as rerun from "./rerun.js";
import { signIn, signOut } from "./session.js";
import { Thread } from "./thread.js";
import { $, ask, complain, copy, guarded, hasMouse, on, tell } from "./ui.js";

const account = await signIn();

let id = ""; // of the user's own open conversation
let thread; // undefined before the first question
let about; // its title, pin and link, once they are known

function route() {
  const [, kind, key] = location.hash.match(/^#\/(runs|shared)\/([\w-]+)$/) ?? [];
  thread?.close();
  complain(null);
  id = kind === "runs" ? key : "";
  thread = kind && new Thread(`${kind}/${key}`, $("thread"), $("scroller"), { changed, failed });
  about = undefined;
  $("app").dataset.showing = kind ?? "new";
  $("panel").close();
  list.showSide(false);
  list.markOpen();
  composer.open(id, thread);
  changed();
  if (!thread || hasMouse()) $("question").focus();
}

function failed(error) {
  if (error.status === 404) {
    thread.close();
    thread = about = undefined;
    $("app").dataset.showing = "gone";
    changed();
  } else complain(error);
}

function changed() {
  update();
  Promise.all([thread && readAbout(), list.refresh()]).catch(() => {}); // the next one will do
}

/** Reads the open conversation's title, pin and link. */
async function readAbout() {
  const subject = thread;
  const answer = await api.get(id ? `conversations/${id}` : subject.path);
  if (subject !== thread) throw new DOMException("another conversation is open", "AbortError");
  about = answer;
  update();
  return answer;
}

/** Returns what is known of the open conversation. On a slow network, a button can be pressed before that has come. */
const known = async () => about ?? readAbout();

/** Brings the controls in line with the state. */
function update() {
  const status = thread?.status;
  const open = status === "running" || status === "awaiting_approval";
  $("question").placeholder = !thread ? "Ask about your data" : thread.question ? "Answer its question" : open ? "Add to your question" : "Ask a follow-up";
  $("cancel").hidden = !open;
  $("offline").hidden = !thread?.offline;
  $("spoken").textContent = !status ? "" : `Run ${list.labels[status] || status}`;
  $("title").textContent = about?.title ?? (thread ? "Conversation" : "");
  $("sharer").textContent = about?.owner ? `Shared by ${about.owner}. You can read it, but not change it.` : "";
  $("pin").textContent = about?.pinned ? "Unpin" : "Pin";
  $("delete-files").hidden = open || !$("thread").querySelector(".chip");
  $("link").value = about?.link ? new URL(`#/shared/${about.link}`, location) : "";
  document.title = about ? `${about.title.slice(0, 80)} · reckon` : "reckon";
}

// The conversation as a whole

async function change(fields) {
  const subject = thread;
  const answer = await api.send("PATCH", `conversations/${id}`, fields);
  if (subject === thread) about = answer;
  changed();
}

async function fileName(extension) {
  const { title } = await known();
  return `${title.replace(/[^\p{L}\p{N}]+/gu, " ").trim().slice(0, 60) || "reckon"}.${extension}`;
}

async function save(path, name) {
  tell("Preparing the file…");
  await api.download(`${thread.path}/${path}`, name);
}

on("actions", "click", async ({ target: { dataset } }) => {
  $("actions").hidePopover();
  if (dataset.save) await save(dataset.save, await fileName(dataset.extension));
});
on("pin", "click", async () => change({ pinned: !(await known()).pinned }));
on("rename", "click", async () => {
  $("actions").hidePopover();
  $("new-title").value = (await known()).title;
  $("new-title").select();
  if (await ask("renaming")) await change({ title: $("new-title").value });
});
on("share", "click", async () => {
  if (!(await known()).link && !(await ask("offering"))) return;
  await change({ shared: true });
  const choice = await ask("sharing");
  if (choice === "copy") await copy({ "text/plain": $("link").value });
  if (choice === "withdraw") await change({ shared: false }).then(() => tell("The link no longer works"));
});
on("delete-files", "click", async () => {
  $("actions").hidePopover();
  if (!(await ask("deleting-files"))) return;
  await api.send("DELETE", `${thread.path}/files`);
  thread.follow(0);
});
on("delete", "click", async () => {
  $("actions").hidePopover();
  if (!(await ask("deleting"))) return;
  await api.send("DELETE", `conversations/${id}`);
  composer.discard(id);
  location.hash = "";
});
on("cancel", "click", () => post("cancel"));
on("sign-out", "click", () => signOut(account));

on("data", "click", async () => {
  $("panel-body").textContent = "Reading…";
  const closed = ask("panel");
  const { html } = await api.get(id ? `runs/${id}/data` : "data").catch((error) => ($("panel").close(), Promise.reject(error)));
  $("panel-body").innerHTML = html;
  await closed;
});

// What the server's pieces offer

/** Sends a request about the conversation. The stream shows what comes of it, unless it is another conversation. */
async function post(action, body) {
  const subject = thread;
  // The stream can take the pressed button away before the answer comes, and keys typed meanwhile would be lost.
  if (hasMouse()) $("question").focus({ preventScroll: true });
  const answer = await api.send("POST", `${subject.path}/${action}`, body);
  if (subject === thread && answer.id) location.hash = `#/runs/${answer.id}`;
}

// A form's body is its fields and the JSON of the button that was pressed. The first button is the one for Enter.
on("thread", "submit", async ({ target: form, submitter }) => {
  if (form.ariaBusy) return;
  form.ariaBusy = true;
  try {
    await post(form.dataset.post, { ...Object.fromEntries(new FormData(form)), ...JSON.parse(submitter.value || "{}") });
  } finally {
    form.ariaBusy = null;
  }
});

async function startRerun(answer, files) {
  const [subject, { run }] = [thread, answer.closest("[data-run]").dataset];
  const body = await rerun.prepare(answer, files);
  if (!body || subject !== thread) return;
  tell(files.length ? "Reading your files…" : "Starting…");
  await post(`reruns?run=${run}`, body);
}

/** Goes to the cell that a figure came from. The address is left alone, as it names the conversation. */
function showSource(event, link) {
  event.preventDefault();
  const source = $(link.hash.slice(1));
  $("thread").querySelector(".chosen")?.classList.remove("chosen");
  if (source.closest("details")) source.closest("details").open = true;
  Object.assign(source, { tabIndex: -1 }).classList.add("chosen");
  source.focus({ preventScroll: true });
  source.scrollIntoView({ block: "center" });
}

$("thread").addEventListener("click", guarded(async (event) => {
  const { target } = event;
  const link = target.closest("a[href]");
  if (link?.matches(".figure")) showSource(event, link);
  else if (link && !link.matches(".bill a")) link.target = "_blank";
  const button = target.closest("button");
  if (!button) return;
  // The second click of a double click could land on the next approval, which has just moved up.
  if (event.detail > 1) return event.preventDefault();
  const run = target.closest("[data-run]");
  const { download, name, format, markdown, edit } = button.dataset;
  if (download) await save(download, name);
  if (format) {
    const path = `tables/${encodeURIComponent(button.parentElement.dataset.table)}?run=${run.dataset.run}&format=${format}`;
    if (format !== "tsv") await save(path, await fileName(format));
    else await copy({ "text/plain": await (await api.blob(`${thread.path}/${path}`)).text() });
  }
  if (markdown) {
    const prose = run.querySelector(".answer > .prose").cloneNode(true);
    prose.querySelectorAll("[data-table]").forEach((tools) => tools.remove());
    prose.querySelectorAll("a.figure").forEach((figure) => figure.replaceWith(...figure.childNodes));
    await copy({ "text/plain": markdown, "text/html": prose.innerHTML });
  }
  if (button.dataset.rerun) {
    const answer = button.closest(".answer");
    if (rerun.sourcesOf(answer).length) composer.pick((files) => startRerun(answer, files));
    else await startRerun(answer, []);
  }
  if (edit) {
    $("edited").value = edit;
    if (await ask("editing")) await post(`branches?run=${run.dataset.run}`, { question: $("edited").value, ...composer.choices() });
  }
}));

// The whole window

for (const type of ["dragenter", "dragover", "dragleave", "drop"]) {
  addEventListener(type, guarded(async (event) => {
    if (!event.dataTransfer.types.includes("Files")) return;
    event.preventDefault();
    if (!$("composer").checkVisibility()) return;
    const dropping = type === "dragleave" ? event.relatedTarget !== null : type !== "drop";
    const answer = [...$("thread").querySelectorAll(".answer")].find((card) => card.contains(event.target) && rerun.sourcesOf(card).length);
    $("app").classList.toggle("dropping", dropping);
    $("thread").querySelector(".drop-target")?.classList.remove("drop-target");
    answer?.classList.toggle("drop-target", dropping);
    if (type !== "drop") return;
    if (answer) await startRerun(answer, [...event.dataTransfer.files]);
    else composer.attach(event.dataTransfer.files);
  }));
}

addEventListener("keydown", (event) => {
  if (event.key !== "/" || event.target.matches("input, textarea")) return;
  event.preventDefault();
  $("question").focus();
});

addEventListener("hashchange", route);
document.addEventListener("visibilitychange", () => document.hidden || changed());
setInterval(() => document.hidden || changed(), 10_000);

$("sign-out").hidden = !api.session.token && !account.sign_in;
$("retention").textContent = account.keep_days ? `Conversations are deleted ${account.keep_days} days after their last question.` : "";
$("app").hidden = false;
composer.setUp(account);
route();
