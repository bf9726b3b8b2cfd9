// @ts-check
// The account as one bar. Each part leads to the section that has its evidence.

/* global $, data, el, goTo, percent, setChildren, tooltip */

{
  /** @type {Record<string, [string, string[]]>} Each row's colour, and its sections. It gets the first that the page has. */
  const ROWS = {
    compute: ["#5aa876", ["#code", "#tree"]],
    file_io: ["#b48be0", ["#files", "#details", "#tree"]],
    mpi_transfer: ["#6fa8ee", ["#traffic", "#details"]],
    mpi_waiting: ["#f0906a", ["#waits", "#heat", "#details"]],
    serial: ["#e8c04f", ["#details", "#code", "#tree"]],
    thread_waiting: ["#ee8fb4", ["#details", "#tree"]],
    blocked: ["#6cc5cc", ["#code", "#tree"]],
    descheduled: ["#c9a28a", ["#run"]],
    overhead: ["#b4bcc9", ["#run"]],
    paused: ["#d9dde4", ["#run"]],
  };

  /**
   * @param {AccountRow} row
   * @returns {HTMLElement}
   */
  const part = ({ key, name, share, low, high }) => {
    const [background, sections] = ROWS[key];
    const section = sections.map($).find((found) => !found.hidden) ?? $("#run");
    const label = `${name} ${percent(share)}`;
    const bounds = percent(low) === percent(high) ? "" : `between ${percent(low)} and ${percent(high)}`;
    const lines = () => [`${label} of the run`, bounds, `Click for the section ${section.querySelector("h2").textContent}`];
    const style = { background, "flex-grow": share };
    return el("button", { style, "aria-label": label, onclick: () => goTo(section), ...tooltip.of(lines) }, share >= 0.04 ? label : "");
  };

  /** @type {AccountRow[]} */
  const rows = data.account.filter((/** @type {AccountRow} */ row) => row.share >= 0.002);
  setChildren($("#account"), rows.sort((a, b) => b.share - a.share).map(part));
  const waiting = rows.find((row) => row.key === "mpi_waiting");
  if (waiting) $("#waits-note").textContent = `The trace has measured these waits. The account's ${percent(waiting.share)} is estimated without it, and leaves out the time in which a rank had no core.`;
  $("#account").hidden = rows.length === 0;
}
