// Keeps the state in the browser's history. Each entry also remembers how far the lists in sight
// were scrolled, which is no part of a link, so that Back and a reload come to the same place.

/** Browsers limit how often an entry may be replaced, so scrolling must pause for this many ms. */
const SCROLL_PAUSE = 150;

export class History {
  #timer = 0;

  /** @param {() => void} render Shows the state that the URL has. */
  start(render) {
    const arrive = () => {
      render();
      // The lists draw themselves in a microtask that comes before this one.
      queueMicrotask(restoreScrolling);
    };
    addEventListener("popstate", arrive);
    addEventListener("scroll", () => this.#saveSoon(), { capture: true });
    addEventListener("beforeunload", saveScrolling);
    arrive();
  }

  /**
   * Goes to another state. Call this before the views change.
   *
   * @param {string} fragment
   * @param {boolean} isNewEntry
   */
  go(fragment, isNewEntry) {
    if (isNewEntry) {
      saveScrolling();
      history.pushState(null, "", fragment);
    } else {
      history.replaceState(history.state, "", fragment);
    }
    this.#saveSoon();
  }

  #saveSoon() {
    clearTimeout(this.#timer);
    this.#timer = window.setTimeout(saveScrolling, SCROLL_PAUSE);
  }
}

/**
 * Returns the lists that are in sight.
 *
 * @param {ParentNode} within
 */
export function visibleLists(within) {
  const lists = /** @type {NodeListOf<HTMLElement>} */ (within.querySelectorAll(".scroller"));
  return [...lists].filter((list) => list.offsetParent !== null);
}

function saveScrolling() {
  const tops = visibleLists(document).map((it) => [it.getAttribute("aria-label"), it.scrollTop]);
  history.replaceState(Object.fromEntries(tops), "");
}

function restoreScrolling() {
  for (const list of visibleLists(document)) {
    const top = history.state?.[list.getAttribute("aria-label") ?? ""];
    if (top !== undefined) list.scrollTop = top;
  }
}
