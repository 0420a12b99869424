// A conversation on the page. The server draws it, with all text escaped; this only puts the pieces in place.

import * as api from "./api.js";

export class Thread {
  /** The status of the latest run, once it is known. */
  status = null;

  #root;
  #scroller;
  #listener;
  #turns = [];
  #following = new AbortController();
  #pinned = false; // the view keeps to the end as it grows
  #growth = new ResizeObserver(() => this.#pinned && (this.#scroller.scrollTop = this.#scroller.scrollHeight));
  #scrolling; // the frame in which an ended run is brought into sight
  #pictures = new IntersectionObserver((sightings) => sightings.forEach((s) => s.isIntersecting && this.#load(s.target)), { scrollMargin: "100%" });

  /** The listener has changed(), for each new status, connected(boolean) and failed(error). */
  constructor(id, root, scroller, listener) {
    this.id = id;
    this.path = `runs/${encodeURIComponent(id)}`;
    [this.#root, this.#scroller, this.#listener] = [root, scroller, listener];
    this.#growth.observe(root);
    let top = 0;
    scroller.onscroll = () => {
      const atEnd = scroller.scrollHeight - scroller.scrollTop - scroller.clientHeight < 24;
      if (this.status === "running" && (atEnd || scroller.scrollTop < top)) this.#pinned = atEnd;
      top = scroller.scrollTop;
    };
    root.onpointerdown = root.onkeydown = () => (this.#pinned = false);
  }

  close() {
    this.#following.abort();
    this.#growth.disconnect();
    this.#forgetPictures(this.#root);
    this.#root.replaceChildren();
  }

  filePath(name, seq) {
    return `${this.path}/files/${name.split("/").map(encodeURIComponent).join("/")}?seq=${seq}`;
  }

  /** Shows what is new, and goes on doing so until the latest run has ended. */
  async follow() {
    this.#following.abort();
    const { signal } = (this.#following = new AbortController());
    for (let pause = 500; !signal.aborted; pause = Math.min(2 * pause, 8000)) {
      try {
        for await (const scene of api.events(`${this.path}/view?from=${Math.max(this.#turns.length - 1, 0)}`, signal)) {
          if (signal.aborted) return;
          pause = 500;
          this.#listener.connected(true);
          this.#show(scene);
        }
        if (this.status !== "running") return;
      } catch (error) {
        if (signal.aborted) return;
        if (error instanceof api.Refusal && error.status < 500) return this.#listener.failed(error);
      }
      this.#listener.connected(false);
      await new Promise((resolve) => setTimeout(resolve, pause));
    }
  }

  #show(scene) {
    const isNew = !this.#turns[scene.run];
    const turn = (this.#turns[scene.run] ??= this.#addTurn());
    this.#place(turn, scene.pieces);

    // The work is open while it goes on, and folds away for the outcome unless somebody is reading it.
    if (turn.status !== scene.status) {
      turn.status = scene.status;
      if (scene.status !== "done" && scene.status !== "failed") {
        turn.work.open = this.#pinned = true;
      } else if (isNew || this.#pinned) {
        turn.work.open = this.#pinned = false;
        cancelAnimationFrame(this.#scrolling); // a long conversation is laid out once, not for each run
        this.#scrolling = requestAnimationFrame(() => turn.element.scrollIntoView());
      }
    }
    if (scene.run === this.#turns.length - 1 && (isNew || this.status !== scene.status)) {
      this.status = scene.status;
      this.#listener.changed();
    }
  }

  #addTurn() {
    const element = document.getElementById("turn").content.firstElementChild.cloneNode(true);
    const turn = { element, work: element.querySelector(".work"), pieces: new Map() };
    this.#root.append(element);
    return turn;
  }

  #place(turn, pieces) {
    const keys = new Set(pieces.map((piece) => piece.key));
    for (const [key, element] of turn.pieces) {
      if (!keys.has(key) && turn.pieces.delete(key)) element.remove();
    }
    for (const { key, html } of pieces.filter((piece) => piece.html)) {
      const old = turn.pieces.get(key);
      const element = parse(html);
      const focused = old?.contains(document.activeElement) ? summaries(old).indexOf(document.activeElement) : -1;
      const offsets = old ? boxes(old).map((box) => box.scrollTop) : [];
      unfold(element, old);
      if (old) {
        this.#forgetPictures(old);
        old.replaceWith(element);
      } else if (key === "question") turn.element.prepend(element);
      else if (key === "outcome") turn.element.append(element);
      else turn.work.append(element);
      summaries(element)[focused]?.focus({ preventScroll: true });
      boxes(element).forEach((box, i) => offsets[i] && (box.scrollTop = offsets[i]));
      turn.pieces.set(key, element);
      for (const image of pictures(element)) this.#pictures.observe(image);
    }
  }

  #load(image) {
    this.#pictures.unobserve(image);
    api.objectURL(this.filePath(image.dataset.picture, image.dataset.seq)).then((url) => (image.src = url), () => image.remove());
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
const summaries = (element) => (element.matches("summary") ? [element] : [...element.querySelectorAll("summary")]);

/** Opens a round's own calls, and keeps whatever the reader had opened or closed in its older self. */
function unfold(element, old) {
  for (const [selector, open] of [[":scope > .call", true], [":scope > .thought", false], [".calls .call", false]]) {
    const before = old?.querySelectorAll(selector) ?? [];
    element.querySelectorAll(selector).forEach((details, i) => (details.open = before[i]?.open ?? open));
  }
}
