// What a rerun needs to know from the user: which of an answer's files each new one replaces.

import * as api from "./api.js";
import * as composer from "./composer.js";
import { $, ask, copyOf } from "./ui.js";

/** Returns the names of the files that a rerun of an answer can replace. */
export const sourcesOf = (answer) => JSON.parse(answer.querySelector("[data-rerun]")?.dataset.rerun ?? "{}").sources ?? [];

/** Counts the characters with which two names begin alike, as orders_march.csv and orders_april.csv do. */
const likeness = (one, other) => [...one, null].findIndex((character, i) => character !== [...other][i]);

function choiceFor(file, sources) {
  const label = copyOf("replacement");
  label.querySelector("b").textContent = file.name;
  const likeliest = sources.toSorted((a, b) => likeness(file.name, b) - likeness(file.name, a));
  label.querySelector("select").append(...likeliest.map((name) => new Option(name, name)));
  return label;
}

/** Returns the body of the request for a rerun, or nothing if the user thinks better of it. */
export async function prepare(answer, files) {
  if (!files.length) return {};
  $("replacements").replaceChildren(...files.map((file) => choiceFor(file, sourcesOf(answer))));
  const choice = await ask("rerunning");
  if (choice === "attach") composer.attach(files);
  if (choice !== "yes") return;
  await composer.checkFiles(files);
  return api.withFiles({ replaces: JSON.stringify([...$("replacements").querySelectorAll("select")].map((select) => select.value)) }, files);
}
