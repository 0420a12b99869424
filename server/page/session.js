// Signing in and out. A loaded page belongs to one user: for another it loads anew, so nothing can be left over.

import * as api from "./api.js";
import { $, complain } from "./ui.js";

const prefix = "reckon-";

/** What the browser keeps for the user who is signed in. */
export const stored = {
  get: (key) => localStorage.getItem(prefix + key),
  set: (key, value) => (value ? localStorage.setItem(prefix + key, value) : localStorage.removeItem(prefix + key)),
  clear: () => Object.keys(localStorage).filter((key) => key.startsWith(prefix)).forEach((key) => localStorage.removeItem(key)),
};

const setAddress = (hash) => history.replaceState(null, "", location.pathname + hash);

/** Empties the page at once, however slow the network, and loads it again at hash. */
function restart(hash) {
  api.session.ended.abort();
  document.body.replaceChildren();
  document.title = "reckon";
  setAddress(hash);
  location.reload();
}

export async function signOut(account) {
  if (account.sign_in) await api.request("../auth/sign-out", { method: "POST" });
  stored.clear();
  restart("");
}

/** Returns the account, once the server has said whose it is. */
export async function signIn() {
  const given = location.hash.match(/^#token=(.+)/);
  if (given) setAddress("");
  api.session.token = given ? decodeURIComponent(given[1]) : stored.get("token");
  let account;
  while (!(account = await api.get("me").catch(showForm))) await typedToken();

  if (stored.get("user") !== account.name) {
    if (stored.get("user") && !location.hash.startsWith("#/shared/")) setAddress("");
    stored.clear();
  }
  stored.set("token", api.session.token);
  stored.set("user", account.name);
  if (sessionStorage.wanted) setAddress(sessionStorage.wanted);
  sessionStorage.removeItem("wanted");
  $("sign-in").remove();

  const check = () => stored.get("user") !== account.name && restart("");
  addEventListener("storage", check);
  addEventListener("pageshow", check); // the browser may have kept the page for its Back button
  addEventListener("hashchange", () => location.hash.startsWith("#token=") && restart(location.hash));
  api.session.expired = () => restart(location.hash);
  return account;
}

function showForm(error) {
  const refused = error.status === 401;
  const wrong = api.session.token && new Error("that token is not one of this server's");
  const failed = new URLSearchParams(location.hash.slice(1)).has("refused") && new Error("that account may not use this server, or the sign-in was not completed");
  if (failed) setAddress("");
  complain(refused ? wrong || failed : error, $("sign-in-problem"));
  if (refused) {
    $("provider").hidden = !error.body.sign_in;
    $("with-token").hidden = !error.body.tokens;
  }
  $("sign-in").hidden = false;
  ($("provider").hidden ? $("token") : $("provider")).focus();
}

function typedToken() {
  return new Promise((resolve) => $("with-token").addEventListener("submit", () => {
    const typed = $("token").value.trim();
    api.session.token = /^[!-~]+$/.test(typed) ? typed : "-"; // a header holds nothing else
    $("token").value = "";
    resolve();
  }, { once: true }));
}

$("with-token").addEventListener("submit", (event) => event.preventDefault());
$("provider").addEventListener("click", () => (sessionStorage.wanted = location.hash));
