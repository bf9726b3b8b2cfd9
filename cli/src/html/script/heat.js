// The heat map of ranks by states. Stored columns are joined again to fit the screen, and a joined
// cell shows its most unusual member, so that one odd rank in a thousand stays visible.

if (data.heat) {
  const { bin, sums, leftOut } = data.heat;
  const rows = [...sums.map((sum) => Object.assign(sum, { total: sum.self })), ...data.heat.rows];
  const FOLDED_ROWS = 20;
  const NAME_LETTERS = 42;
  const ROW_HEIGHT = 18;
  const MIN_CELL_WIDTH = 4;
  const ZOOMED_COLUMNS = 48;
  const stored = Math.ceil(data.ranks.length / bin);
  let [first, end] = [0, stored];
  let isFolded = rows.length > FOLDED_ROWS;
  /** How many stored columns make a drawn one. */
  let joined = 1;

  for (const series of rows.flatMap((row) => [row.self, row.total])) {
    // Ranks that never entered count too, so that a state which few ranks run stands out.
    const levels = [...series.levels].sort((a, b) => a - b);
    series.median = (levels[(levels.length - 1) >> 1] + levels[levels.length >> 1]) / 2 || 0;
    series.peak = (levels.at(-1) ?? 0) * series.unit;
  }

  const figure = () => $("#heat-figure").value;
  const byMedian = () => $("#heat-scale").value === "median";
  const startOf = (column) => first + column * joined;
  const rankAt = (position) => data.ranks[Math.min(position, data.ranks.length - 1)];

  function cell(column, row, key, relative) {
    const { levels, median, unit, offsets } = rows[row][key];
    const weight = (at) => (levels[at] === 0 ? -1 : relative ? Math.abs(levels[at] - median) : levels[at]);
    const [from, to] = [startOf(column), Math.min(startOf(column + 1), end)];
    let best = from;
    for (let at = from + 1; at < to; at++) if (weight(at) > weight(best)) best = at;
    return {
      ns: levels[best] * unit,
      ratio: levels[best] / median,
      rank: rankAt(best * bin + (offsets?.[best] ?? 0)),
      span: [rankAt(from * bin), rankAt(to * bin - 1)],
    };
  }

  function describe(column, row) {
    const { ns, ratio, rank, span: [low, high] } = cell(column, row, figure(), byMedian());
    const state = statesByLabel.get(rows[row].label);
    const time = marked(duration(ns), state[`${figure()}Error`]);
    const comparison = Number.isFinite(ratio) ? `${ratio.toFixed(2)} × the median` : "while most ranks have none";
    return [
      placeOf(rank),
      state.label,
      ns > 0 ? `${row < sums.length ? "" : `${figure()} time `}${time}, ${comparison}` : "no time here",
      high > low && `stands for ranks ${low}–${high}`,
    ];
  }

  function activate(column, row) {
    choose({ state: statesByLabel.get(rows[row].label), rank: cell(column, row, figure(), byMedian()).rank });
    grid.moveTo(Math.floor((Math.floor(data.ranks.indexOf(chosen.rank) / bin) - first) / joined), row);
  }

  const grid = new Grid($("#heat-grid"), { label: "Heat map of ranks by states", describe, activate });
  const fitting = () => Math.max(1, Math.floor(grid.canvas.clientWidth / MIN_CELL_WIDTH));
  const marker = el("div", { class: "marker" });
  grid.canvas.after(marker);

  /** Zooms in on the chosen rank if it would share a drawn column, and marks its column. */
  function frameRank() {
    const column = Math.floor(data.ranks.indexOf(chosen.rank) / bin);
    const width = column < 0 || stored <= fitting() ? stored : Math.min(ZOOMED_COLUMNS, fitting());
    if (end - first !== width || column < first || column >= end) first = clamp(column - (width >> 1), 0, stored - width);
    end = first + width;
    marker.hidden = column < 0;
    marker.replaceChildren(el("span", {}, column < 0 ? "" : `rank ${chosen.rank}`));
    Object.assign(marker.style, { left: `${(100 * (column - first)) / width}%`, width: `${100 / width}%` });
  }

  /**
   * @param {HeatRow & {entered?: number}} row
   * @returns {HTMLElement} The row's name, which also says if only one rank entered the state.
   */
  function labelOf({ label, entered, total: { levels, offsets } }) {
    const [state, column] = [statesByLabel.get(label), levels.findIndex(Boolean)];
    const only = entered === 1 && column >= 0 ? `rank ${rankAt(column * bin + (offsets?.[column] ?? 0))} only` : "";
    return el("button", { class: "plain", "data-state": state.id, onclick: () => choose({ state }) },
      nameTag(state, NAME_LETTERS - only.length), only && el("span", { class: "only" }, only));
  }
  const labels = rows.map(labelOf);
  setChildren($("#heat-labels"), labels);

  function draw() {
    if (rows.findIndex((row) => row.label === chosen.state.label) >= FOLDED_ROWS) isFolded = false;
    const drawn = isFolded ? FOLDED_ROWS : rows.length;
    labels.forEach((label, row) => (label.hidden = row >= drawn));
    Object.assign($("#heat-more"), { hidden: !isFolded, textContent: `Show all ${rows.length} rows` });
    grid.canvas.style.height = `${drawn * ROW_HEIGHT}px`;
    frameRank();
    const [key, relative] = [figure(), byMedian()];
    const peak = Math.max(0, ...rows.map((row) => row[key].peak));
    joined = Math.ceil((end - first) / fitting());
    grid.draw({
      columns: Math.ceil((end - first) / joined),
      rows: drawn,
      columnName: (column) => `rank ${rankAt(startOf(column) * bin)}`,
      color(column, row) {
        const { ns, ratio } = cell(column, row, key, relative);
        if (ns === 0) return undefined;
        return relative ? shade(RAMPS.deviation, 0.5 + Math.log2(ratio) / 2) : shade(RAMPS.amount, ns / peak);
      },
    });
    if (relative) setLegend($("#heat-legend"), RAMPS.deviation, "half", "double");
    else setLegend($("#heat-legend"), RAMPS.amount, "0", duration(peak));
    $("#heat-reset").hidden = end - first === stored;
    $("#heat-note").textContent = [
      bin > 1 && `The page holds the slowest of every ${bin} ranks, and medians are of those.`,
      joined > 1 && `A cell shows the ${relative ? "most unusual" : "slowest"} of ${joined * bin} ranks; click to zoom in.`,
      leftOut > 0 && `Left out: ${counted(leftOut, "state")} with less self time.`,
      run.ranks < run.size && "Ranks that are not in the report have no column.",
    ].filter(Boolean).join(" ");
  }

  $("#heat-reset").addEventListener("click", () => {
    choose({ rank: undefined });
    grid.canvas.focus();
  });
  $("#heat-more").addEventListener("click", () => {
    isFolded = false;
    draw();
  });
  addEventListener("theme", draw);
  addEventListener("resize", draw);
  keepInAddress($("#heat-figure"));
  keepInAddress($("#heat-scale"));
  onChoice(draw);
}
