// The heat map of ranks by states. Stored columns are joined again to fit the screen, and a joined
// cell shows its most unusual member, so that one odd rank in a thousand stays visible.

if (data.heat) {
  const { bin, rows, leftOut } = data.heat;
  const ROW_HEIGHT = 18;
  const MIN_CELL_WIDTH = 4;
  const ZOOMED_COLUMNS = 48;
  const stored = rows[0].self.levels.length;
  let [first, end] = [0, stored];
  /** How many stored columns make a drawn one. */
  let joined = 1;

  for (const series of rows.flatMap((row) => [row.self, row.total])) {
    // Of the ranks that entered: a state of one rank alone would otherwise have a median of 0.
    const levels = series.levels.filter(Boolean).sort((a, b) => a - b);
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
    const state = states.get(rows[row].state);
    const time = marked(duration(ns), state[`${figure()}Error`]);
    return [
      placeOf(rank),
      state.label,
      ns > 0 ? `${figure()} time ${time}, ${ratio.toFixed(2)} × the median` : "no time here",
      high > low && `stands for ranks ${low}–${high}`,
    ];
  }

  function activate(column, row) {
    choose(states.get(rows[row].state));
    if (joined === 1) return;
    const width = Math.min(stored, Math.max(joined, Math.min(ZOOMED_COLUMNS, fitting())));
    first = clamp(startOf(column) - ((width - joined) >> 1), 0, stored - width);
    end = first + width;
    draw();
  }

  const grid = new Grid($("#heat-grid"), { label: "Heat map of ranks by states", describe, activate });
  const fitting = () => Math.max(1, Math.floor(grid.canvas.clientWidth / MIN_CELL_WIDTH));
  grid.canvas.style.height = `${rows.length * ROW_HEIGHT}px`;

  function draw() {
    const [key, relative] = [figure(), byMedian()];
    const peak = Math.max(...rows.map((row) => row[key].peak));
    joined = Math.ceil((end - first) / fitting());
    grid.draw({
      columns: Math.ceil((end - first) / joined),
      rows: rows.length,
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

  setChildren($("#heat-labels"), rows.map(({ state: id }) =>
    el("button", { class: "plain", "data-state": id, onclick: () => choose(states.get(id)) }, nameTag(states.get(id))),
  ));
  $("#heat-reset").addEventListener("click", () => {
    [first, end] = [0, stored];
    draw();
    grid.canvas.focus();
  });
  $("#heat").addEventListener("change", draw);
  addEventListener("theme", draw);
  addEventListener("resize", draw);
  markChosen();
  draw();
}
