// A conversation on the page. The server draws it, with all text escaped; this only puts the pieces in place.

import * as api from "./api.js";
import { copyOf } from "./ui.js";

export class Thread {
  /** The status of the latest run, once it is known. */
  status = null;
  /** Whether the stream has broken off. */
  offline = false;

  #root;
  #scroller;
  #listener;
  #runs = [];
  #open = new AbortController();
  #following = new AbortController();
  #pinned = false; // the view keeps to the end as it grows
  #growth = new ResizeObserver(() => this.#pinned && (this.#scroller.scrollTop = this.#scroller.scrollHeight));
  #scrolling; // the frame in which an ended run is brought into sight
  #pictures = new IntersectionObserver((sightings) => sightings.forEach((s) => s.isIntersecting && this.#load(s.target)), { scrollMargin: "100%" });

  /** The path is the conversation's in the API. The listener has changed(), for a new status or connection, and failed(error). */
  constructor(path, root, scroller, listener) {
    [this.path, this.#root, this.#scroller, this.#listener] = [path, root, scroller, listener];
    const listen = (target, type, handler) => target.addEventListener(type, handler, { signal: this.#open.signal });
    this.#growth.observe(root);
    let top = 0;
    listen(scroller, "scroll", () => {
      const atEnd = scroller.scrollHeight - scroller.scrollTop - scroller.clientHeight < 24;
      if (this.status === "running" && (atEnd || scroller.scrollTop < top)) this.#pinned = atEnd;
      top = scroller.scrollTop;
    });
    for (const type of ["pointerdown", "keydown"]) listen(root, type, () => (this.#pinned = false));
    // A browser has only six connections to a server, so a tab that is out of sight holds none.
    listen(document, "visibilitychange", () => (document.hidden ? this.#following.abort() : this.follow()));
    if (!document.hidden) this.follow();
  }

  /** The id of the call by which the model asks the user something, while that waits for an answer. */
  get question() {
    return this.#root.querySelector("[data-question]")?.dataset.question;
  }

  close() {
    this.#open.abort();
    this.#following.abort();
    this.#growth.disconnect();
    this.#forgetPictures(this.#root);
    this.#root.replaceChildren();
  }

  /** Shows what has happened since the run at that place began, and whatever happens from now on, in any tab. */
  async follow(from) {
    this.#following.abort();
    const { signal } = (this.#following = new AbortController());
    for (let pause = 500; !signal.aborted; pause = Math.min(2 * pause, 8000), from = undefined) {
      try {
        for await (const scene of api.events(`${this.path}/view?stay=true&from=${from ?? Math.max(this.#runs.length - 1, 0)}`, signal)) {
          if (signal.aborted) return;
          pause = 500;
          this.#show(scene);
        }
      } catch (error) {
        if (signal.aborted || error.name === "AbortError") return;
        if (error.status >= 400 && error.status < 500) return this.#listener.failed(error);
      }
      this.offline = true;
      this.#listener.changed();
      await new Promise((resolve) => setTimeout(resolve, pause));
    }
  }

  #show(scene) {
    const isNew = !this.#runs[scene.run];
    const run = (this.#runs[scene.run] ??= this.#addRun(scene.run));
    const { question } = this;
    this.#place(run, scene.pieces);

    // The work is open while it goes on, and folds away for the outcome unless somebody is reading it.
    if (run.status !== scene.status) {
      const watched = run.status === "running"; // else it is new here, or went on and ended between two scenes
      run.status = scene.status;
      if (scene.status !== "done" && scene.status !== "failed") {
        run.work.open = this.#pinned = true;
      } else if (!watched || this.#pinned) {
        run.work.open = this.#pinned = false;
        cancelAnimationFrame(this.#scrolling); // a long conversation is laid out once, not for each run
        this.#scrolling = requestAnimationFrame(() => run.element.scrollIntoView());
      }
    }
    if (scene.run === this.#runs.length - 1 && (isNew || this.offline || this.status !== scene.status || this.question !== question)) {
      [this.status, this.offline] = [scene.status, false];
      this.#listener.changed();
    }
  }

  #addRun(place) {
    const element = copyOf("run");
    element.dataset.run = place;
    this.#root.append(element);
    return { element, work: element.querySelector(".work"), pieces: new Map() };
  }

  /** Brings a run's pieces up to date. One that has not changed is left alone, with what is typed or selected in it. */
  #place(run, pieces) {
    const keys = new Set(pieces.map((piece) => piece.key));
    for (const [key, { element }] of run.pieces) {
      if (!keys.has(key) && run.pieces.delete(key)) element.remove();
    }
    for (const { key, slot, html } of pieces) {
      if (!html || html === run.pieces.get(key)?.html) continue;
      const old = run.pieces.get(key)?.element;
      const element = parse(html);
      const focused = old ? controls(old).indexOf(document.activeElement) : -1;
      const offsets = old ? boxes(old).map((box) => box.scrollTop) : [];
      unfold(element, old);
      addTableTools(element);
      if (old) {
        this.#forgetPictures(old);
        old.replaceWith(element);
      } else run.element.querySelector(`:scope > .${slot}`).append(element);
      controls(element)[focused]?.focus({ preventScroll: true });
      boxes(element).forEach((box, i) => offsets[i] && (box.scrollTop = offsets[i]));
      run.pieces.set(key, { element, html });
      for (const image of pictures(element)) this.#pictures.observe(image);
    }
  }

  #load(image) {
    this.#pictures.unobserve(image);
    api.blob(`${this.path}/${image.dataset.picture}`).then((blob) => (image.src = URL.createObjectURL(blob)), () => image.remove());
  }

  #forgetPictures(element) {
    for (const image of pictures(element)) {
      this.#pictures.unobserve(image);
      URL.revokeObjectURL(image.src);
    }
  }
}

function parse(html) {
  const template = document.createElement("template");
  template.innerHTML = html;
  return template.content.firstElementChild;
}

const pictures = (element) => element.querySelectorAll("img[data-picture]");
const boxes = (element) => [...element.querySelectorAll("pre, .scroll, .calls")];
const controls = (element) => [element, ...element.querySelectorAll("summary, button, a, [tabindex]")];

/** Opens a round's own calls, and keeps whatever the reader had opened or closed in its older self. */
function unfold(element, old) {
  for (const [selector, open] of [[":scope > .call", true], [":scope > .thought", false], [".calls .call", false]]) {
    const before = old?.querySelectorAll(selector) ?? [];
    element.querySelectorAll(selector).forEach((details, i) => (details.open = before[i]?.open ?? open));
  }
}

/** Puts the buttons that copy and save a table under each table of an answer or of a call. */
function addTableTools(element) {
  const add = (after, name) => {
    const tools = copyOf("table-tools");
    tools.dataset.table = name;
    after.after(tools);
  };
  element.querySelectorAll(".answer > .prose table").forEach((table, i) => add(table, `answer-${i + 1}`));
  for (const table of element.querySelectorAll("[data-call] > .body > .scroll:not(.round .round *)")) add(table, table.closest("[data-call]").dataset.call);
}
