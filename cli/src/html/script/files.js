// @ts-check
// The table of files, and links to those that a search finds.

/* global $, data, el, goTo, setChildren, shortName, tableOf */
/* exported findFiles */

if (data.files.rows.length > 0) $("#files").append(tableOf(data.files));

/** @param {string} label The file whose row is brought into view. */
function showFile(label) {
  if ($("#files table").classList.contains("folded")) $("#files .more").click();
  goTo($("#files"));
  for (const row of $("#files tbody").rows) {
    const isChosen = row.querySelector(".name").title === label;
    row.classList.toggle("chosen", isChosen);
    if (isChosen) row.scrollIntoView({ block: "nearest" });
  }
}

/**
 * Lists the files whose names hold `text`, below the call tree.
 * @param {string} text In lower case.
 * @returns {boolean} Whether there are any.
 */
function findFiles(text) {
  /** @type {string[]} */
  const labels = data.files.rows.map((/** @type {{label: string}} */ row) => row.label);
  const found = labels.filter((label) => text && label.toLowerCase().includes(text));
  const link = (/** @type {string} */ label) => el("button", { class: "more", title: label, onclick: () => showFile(label) }, shortName(label, 40));
  setChildren($("#tree-files"), ["Files:", ...found.flatMap((label) => [" ", link(label)])]);
  $("#tree-files").hidden = found.length === 0;
  return found.length > 0;
}
