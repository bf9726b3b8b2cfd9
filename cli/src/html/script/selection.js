// @ts-check
// What the reader has chosen. It is kept in the address alone, as in `#state=halo&rank=613`, and every
// part of the page draws itself from there. So a link, a reload and Back all show the same.

/* global $, isDark, data, paths, root, shownStates, statesByLabel, hosts, untimed */
/* exported chosen, choose, markChosen, onChoice, keepInAddress, goTo */

/**
 * @typedef {object} Choice
 * @property {State} state
 * @property {Path} [path] One of the state's call paths, if the page has any.
 * @property {boolean} isOfPath Whether the reader chose that path, and not the whole state.
 * @property {Path} zoom The frame that fills the flame graph.
 * @property {number} [rank]
 */

const address = () => new URLSearchParams(location.hash.slice(1));

/**
 * @param {State} state
 * @returns {Path | undefined}
 */
function heaviestPath(state) {
  const own = [...paths.values()].filter((path) => path.state === state && (!path.owner || path.depth === 0));
  return own.sort((a, b) => b.width - a.width)[0];
}

/**
 * A state, path or rank that this page does not have counts as not chosen.
 * @returns {Choice}
 */
function readChoice() {
  const keys = address();
  /** @type {Finding[]} */
  const findings = data.findings.filter((/** @type {Finding} */ finding) => !finding.distorts);
  const named = [keys.get("state"), ...findings.map((finding) => finding.state)].map((label) => statesByLabel.get(label));
  const state = named[0] ?? named.find((state) => state && state.shown !== false) ?? shownStates[0] ?? untimed;
  const path = paths.get(keys.get("path") ?? "");
  const rank = Number.parseInt(keys.get("rank") ?? "");
  return {
    state,
    path: path?.state === state ? path : heaviestPath(state),
    isOfPath: path?.state === state,
    zoom: paths.get(keys.get("zoom") ?? "") ?? root,
    rank: hosts.has(rank) ? rank : undefined,
  };
}

let chosen = readChoice();
let shownAddress = location.hash;

function followAddress() {
  if (location.hash === shownAddress) return;
  [chosen, shownAddress] = [readChoice(), location.hash];
  // Sections above may change their height, and what the reader has clicked must stay under the pointer.
  const focused = document.activeElement ?? document.body;
  const { top } = focused.getBoundingClientRect();
  dispatchEvent(new Event("choice"));
  markChosen();
  if (focused.isConnected && focused !== document.body) scrollBy(0, focused.getBoundingClientRect().top - top);
}
addEventListener("hashchange", followAddress);

/**
 * @param {Record<string, string | number | undefined>} changes A key whose value is undefined is removed.
 * @param {boolean} [inPassing] Whether Back should skip the present address.
 */
function changeAddress(changes, inPassing = false) {
  const keys = address();
  // An empty address would scroll the page to its top.
  for (const [key, value] of Object.entries({ state: chosen.state.label, ...changes })) {
    if (value === undefined) keys.delete(key);
    else keys.set(key, String(value));
  }
  location[inPassing ? "replace" : "assign"](`#${keys}`);
  followAddress();
}

/**
 * @param {Path | undefined} path
 * @param {Path} above
 * @returns {boolean}
 */
function liesWithin(path, above) {
  while (path && path !== above) path = path.parent;
  return path === above;
}

/**
 * Changes the given parts of the choice. The flame graph zooms out if it would hide the chosen path.
 * @param {Partial<Choice>} changes
 * @param {boolean} [inPassing] As for `changeAddress`.
 */
function choose(changes, inPassing) {
  const state = changes.path?.state ?? changes.state ?? chosen.state;
  const path = changes.path?.state ? changes.path : changes.state ? heaviestPath(state) : chosen.path;
  const inView = !path || liesWithin(path, chosen.zoom) || liesWithin(chosen.zoom, path);
  const zoom = changes.zoom ?? (inView ? chosen.zoom : undefined);
  const isOfPath = changes.path?.state || (chosen.isOfPath && !changes.state);
  changeAddress({ state: state.label, path: isOfPath ? path?.id : undefined, zoom: zoom?.id, rank: { ...chosen, ...changes }.rank }, inPassing);
}

/**
 * Calls `draw` now, and whenever the choice changes.
 * @param {() => void} draw
 */
function onChoice(draw) {
  addEventListener("choice", draw);
  draw();
  markChosen();
}

/**
 * Makes a menu's value a part of the address.
 * @param {HTMLSelectElement} menu
 */
function keepInAddress(menu) {
  menu.addEventListener("change", () => changeAddress({ [menu.id]: menu.value }));
  onChoice(() => {
    menu.value = address().get(menu.id) ?? "";
    menu.selectedIndex = Math.max(menu.selectedIndex, 0);
  });
}

/** Highlights the elements that stand for the chosen state or rank. */
function markChosen() {
  for (const node of document.querySelectorAll("[data-state], [data-rank]")) {
    const is = (/** @type {string} */ name, /** @type {number | undefined} */ id) => node.getAttribute(name) === String(id);
    node.classList.toggle("chosen", is("data-state", chosen.state.id) || is("data-rank", chosen.rank));
  }
}

/**
 * Scrolls to a section and gives it the focus. Back then returns to where the reader was.
 * @param {HTMLElement} section
 */
function goTo(section) {
  history.pushState(null, "", location.href);
  section.tabIndex = -1;
  section.focus({ preventScroll: true });
  section.scrollIntoView();
}

{
  const theme = () => (isDark() ? "dark" : "light");
  if (["dark", "light"].includes(address().get("theme") ?? "") && address().get("theme") !== theme()) $("#theme").click();
  $("#theme").addEventListener("click", () => changeAddress({ theme: theme() }, true));
}

// A link shows what it names. After a reload, the browser knows better where the reader was.
addEventListener("load", () => {
  const [visit] = /** @type {PerformanceNavigationTiming[]} */ (performance.getEntriesByType("navigation"));
  if (visit?.type !== "navigate") return;
  if (chosen.rank !== undefined) $("#heat").scrollIntoView();
  else if (address().has("state")) dispatchEvent(new Event("show-row"));
});
