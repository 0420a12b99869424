// What every part of the page needs: its elements, amounts in words, and a place for what goes wrong.

export const $ = (id) => document.getElementById(id);

/** Returns a new element from the template with that id. */
export const copyOf = (id) => $(id).content.firstElementChild.cloneNode(true);

/** Reports whether there is a mouse, and so no keyboard that would slide over the page. */
export const hasMouse = () => !matchMedia("(pointer: coarse)").matches;

export const dollars = (usd, ceiling) => `${ceiling ? "at most " : ""}$${usd.toFixed(usd < 1 && usd !== Math.round(usd * 100) / 100 ? 4 : 2)}`;

/** Returns a number of bytes as the server writes it. */
export function size(bytes) {
  const power = Math.min(Math.floor(Math.log2(bytes || 1) / 10), 3);
  const amount = bytes / 1024 ** power;
  return `${amount.toFixed(power && amount < 10 ? 1 : 0)} ${["B", "KiB", "MiB", "GiB"][power]}`;
}

/** Shows an error in an element, or with null takes it away. */
export function complain(error, place = $("problem")) {
  const text = error?.message ?? "";
  place.textContent = text.charAt(0).toUpperCase() + text.slice(1);
}

/** Returns a function that calls action, and shows what goes wrong in it. */
export const guarded = (action) => async (event) => {
  try {
    await action(event);
  } catch (error) {
    if (error.name !== "AbortError") complain(error);
  }
};

/** Has the element with that id do action at each event of a type, which ends the last complaint. */
export function on(id, type, action) {
  $(id).addEventListener(type, (event) => {
    if (type === "submit") event.preventDefault();
    complain(null);
    guarded(action)(event);
  });
}

/** Says for a moment that something has been done. */
export function tell(text) {
  $("told").textContent = text;
  setTimeout(() => $("told").textContent === text && $("told").replaceChildren(), 2500);
}

/** Puts content on the clipboard, given as a text or a promised blob for each media type. */
export async function copy(content) {
  if (!navigator.clipboard) throw new Error("the browser copies only from a page that came by HTTPS: select the text instead");
  await navigator.clipboard.write([new ClipboardItem(content)]);
  tell("Copied");
}

/** Opens the dialog with that id, and returns the value of the button that closes it, or "". */
export async function ask(id) {
  $(id).returnValue = "";
  $(id).showModal();
  await new Promise((resolve) => $(id).addEventListener("close", resolve, { once: true }));
  // After a click in the dialog, Chromium gives a text box its focus back but not its caret, and it takes no keys.
  const focused = document.activeElement;
  if (focused.matches("input, textarea")) {
    focused.blur();
    focused.focus({ preventScroll: true });
  }
  return $(id).returnValue;
}
