// @ts-check
// The slowest ranks as lists, since the heat map's colours cannot order those that saturate them.

/* global $, chosen, data, duration, el, onChoice, outsideMpi, placeOf, setChildren, shortName, tableOf */

if (data.heat) {
  const LISTED = 8;

  /**
   * @param {string} title
   * @param {Series} series
   * @returns {HTMLElement}
   */
  const list = (title, { levels, unit, median, offsets }) => {
    const columns = [...levels.keys()].filter((column) => levels[column] > 0);
    const rows = columns.sort((a, b) => levels[b] - levels[a]).slice(0, LISTED).map((column) => {
      const rank = data.ranks[column * data.heat.bin + (offsets?.[column] ?? 0)];
      const ratio = median > 0 ? `${(levels[column] / median).toFixed(2)} ×` : "-";
      return { label: placeOf(rank), rank, depth: 0, cells: [duration(levels[column] * unit), ratio] };
    });
    return tableOf({ title, headings: ["rank", "time", "over the median"], rows });
  };

  /**
   * @param {State} state
   * @returns {HeatRow | undefined}
   */
  const rowOf = (state) => [...data.heat.sums, ...data.heat.rows].find((row) => row.label === state.label);

  onChoice(() => {
    const { state } = chosen;
    /** @type {"self" | "total"} */
    const figure = $("#heat-figure").value;
    const [row, work, name] = [rowOf(state), rowOf(outsideMpi), shortName(state.label, 60)];
    const title = state.isMpi ? `The ranks that are longest in ${name}. They may be waiting for others.` : `The slowest ranks in ${name}`;
    setChildren($("#slowest"), [
      row ? list(title, row[figure]) : el("p", { class: "hint" }, `The map has no row for ${name}.`),
      ...(work && work !== row ? [list("The busiest ranks, by their time outside MPI", work.self)] : []),
    ]);
  });
}
