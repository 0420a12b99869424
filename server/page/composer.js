// The box to ask in. Each conversation has its own draft, which lasts until the server has taken it.

import * as api from "./api.js";
import { stored } from "./session.js";
import { $, complain, copyOf, on, size } from "./ui.js";

/** What is typed and attached for one conversation, or with the id "" for a new one. */
class Draft {
  sending = false;
  /** Stays the same until the draft changes, so that sending it again after a lost answer starts one run. */
  key;

  constructor(id) {
    // A file does not outlast a reload. Its name does, so that the question is not asked without it.
    const { text = "", names = [] } = JSON.parse(stored.get(`draft/${id}`) ?? "{}");
    Object.assign(this, { id, text, files: names.map((name) => ({ name })) });
  }

  change(text, files = this.files) {
    Object.assign(this, { text, files, key: undefined });
    stored.set(`draft/${this.id}`, (text || files.length) && JSON.stringify({ text, names: files.map((file) => file.name) }));
  }
}

const drafts = new Map();
const draftOf = (id) => drafts.get(id) ?? drafts.set(id, new Draft(id)).get(id);

let draft; // that is in the box
let thread; // that the draft is for
let account;

export function setUp(signedIn) {
  account = signedIn;
  $("depth").value = account.depth;
  $("plan").checked = account.plan;
  for (const text of account.suggestions ?? []) {
    const button = $("suggestions").appendChild(Object.assign(document.createElement("button"), { textContent: text }));
    button.addEventListener("click", () => {
      draft.change(text);
      show();
      $("question").focus();
    });
  }
}

/** Puts a conversation's draft in the box. */
export function open(id, itsThread) {
  [draft, thread] = [draftOf(id), itsThread];
  show();
}

export const discard = (id) => draftOf(id).change("", []);

function chipOf(file) {
  const chip = copyOf("file-item");
  chip.classList.toggle("lost", !file.slice);
  chip.querySelector(".gist").textContent = file.name;
  chip.querySelector("small").textContent = file.slice ? size(file.size) : "add it again";
  chip.querySelector("button").ariaLabel = `Remove ${file.name}`;
  chip.querySelector("button").addEventListener("click", () => attach([], file.name));
  return chip;
}

function show() {
  const box = $("question");
  if (box.value !== draft.text) box.value = draft.text;
  box.style.height = "";
  if (box.value) box.style.height = `${box.scrollHeight}px`;
  $("attached").replaceChildren(...draft.files.map(chipOf));
  $("send").disabled = draft.sending || !draft.text.trim();
  $("reading").hidden = !draft.sending || !draft.files.length;
}

export function attach(added, ...removed) {
  const names = [...added].map((file) => file.name).concat(removed);
  draft.change(draft.text, [...draft.files.filter((file) => !names.includes(file.name)), ...added]);
  complain(null);
  show();
  $("question").focus();
}

/** Refuses files that cannot be sent. The browser would report one that has changed as a fault of the network. */
export async function checkFiles(files) {
  if (files.reduce((sum, file) => sum + (file.size ?? 0), 0) > account.max_upload) throw new Error(`this server takes ${size(account.max_upload)} of files at once`);
  for (const file of files) {
    try {
      await file.stream().getReader().read();
    } catch {
      throw new Error(`the file ${file.name} ${file.slice ? "has changed since it was added" : "was not kept over the reload"}: add it again`);
    }
  }
}

/** Returns how the user wants a question to be worked on. */
export const choices = () => ({ depth: $("depth").value, plan: $("plan").checked, review_plan: true, interactive: true });

async function send(sent) {
  const { text, files } = sent;
  const key = (sent.key ??= crypto.getRandomValues(new Uint32Array(4)).join("-"));
  const call = !files.length && thread?.question;
  await checkFiles(files);
  const body = api.withFiles({ question: text.trim(), ...choices(), steer: true }, files);
  const { id = sent.id } = await (call
    ? api.send("POST", `runs/${sent.id}/approvals`, { call, approve: true, answer: text.trim() })
    : api.send("POST", sent.id ? `runs/${sent.id}/messages` : "runs", body, { "Idempotency-Key": key }));

  // What was typed or attached meanwhile is the next draft of that conversation.
  const rest = [sent.text.startsWith(text) ? sent.text.slice(text.length).trimStart() : sent.text, sent.files.filter((file) => !files.includes(file))];
  sent.change("", []);
  draftOf(id).change(...rest);
  if (sent === draft) {
    open(id, thread);
    location.hash = `#/runs/${id}`;
  }
}

async function showQueue() {
  const { queued_uploads: queued } = await api.get("me");
  $("reading").textContent = queued ? "Waiting for its turn: the server is busy with other uploads…" : "Reading your files…";
}

on("composer", "submit", async () => {
  if ($("send").disabled) return;
  const sent = draft;
  sent.sending = true;
  show();
  const watch = setInterval(() => showQueue().catch(() => {}), 2000);
  try {
    await send(sent);
  } finally {
    clearInterval(watch);
    sent.sending = false;
    show();
  }
});

$("question").addEventListener("input", () => {
  draft.change($("question").value);
  show();
});
for (const box of [$("question"), $("edited")]) {
  box.addEventListener("keydown", (event) => {
    if (event.key !== "Enter" || event.shiftKey || event.isComposing) return;
    event.preventDefault();
    box.form.requestSubmit(box.form.querySelector(".primary"));
  });
}
$("question").addEventListener("paste", ({ clipboardData: pasted }) => {
  if (pasted.files.length && !pasted.types.includes("text/plain")) attach(pasted.files); // copied cells come with a picture of them
});

let picked; // takes the files of the picker that is open

/** Lets the user choose files, and passes them to take. */
export function pick(take) {
  picked = take;
  $("picker").click();
}

on("attach", "click", () => pick(attach));
on("picker", "change", () => {
  const files = [...$("picker").files];
  $("picker").value = "";
  return (picked ?? attach)(files);
});
