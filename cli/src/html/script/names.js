// @ts-check
// Names that fit their place and can still be told apart.

/* global el, statesByLabel */
/* exported nameTag, shortName */

/** A name of up to so many characters is not broken between its words. */
const UNBROKEN = 24;

/**
 * @param {string} label
 * @returns {string[]} Its words, each with the punctuation that follows it.
 */
const wordsOf = (label) => label.split(/(?<=[^\p{L}\p{N}_])(?=[\p{L}\p{N}_])/u);

/** @type {Map<string, number>} How many states have each word in their names. */
const usesOfWord = new Map();
for (const word of [...statesByLabel.keys()].flatMap((label) => [...new Set(wordsOf(label))])) {
  usesOfWord.set(word, (usesOfWord.get(word) ?? 0) + 1);
}

/**
 * Leaves out the words that most other states have too, since those tell the reader least. For example,
 * `ocean::Solver<Grid<f64>, Periodic>::step` may become `…f64>, Periodic>::step`.
 * @param {string} label
 * @param {number} room The number of characters to aim for. The last word always stays.
 * @returns {string}
 */
function shortName(label, room) {
  if (label.length <= room) return label;
  const words = wordsOf(label);
  const commonestFirst = words.slice(0, -1).map((word, at) => ({ at, uses: usesOfWord.get(word) ?? 0 }));
  let length = label.length;
  for (const { at } of commonestFirst.sort((a, b) => b.uses - a.uses)) {
    if (length <= room) break;
    // Neighbouring gaps share one ellipsis.
    length += 1 - words[at].length - Number(words[at - 1] === "") - Number(words[at + 1] === "");
    words[at] = "";
  }
  return words.map((word, at) => word || (words[at - 1] === "" ? "" : "…")).join("");
}

/**
 * @param {{label: string, color?: string}} named A state, or a row of a table.
 * @param {number} [room] As for `shortName`.
 * @returns {HTMLElement} The name with its colour. It may wrap between words, and its tooltip is the whole name.
 */
function nameTag({ label, color }, room = 80) {
  const swatch = color ? el("i", { class: "swatch", style: { background: color } }) : "";
  const name = shortName(label, room);
  const words = name.length <= UNBROKEN ? [name] : wordsOf(name).flatMap((word) => [el("wbr"), word]).slice(1);
  return el("span", { class: "name", title: label }, swatch, ...words);
}
