// @ts-check
// The run over time: a figure of each bin, stacked by state, and below it a map of the ranks' work in the same bins.

/* global $, el, setChildren, data, statesByLabel, choose, onChoice, keepInAddress, nameTag, placeOf */
/* global channelsOf, Grid, RAMPS, shade, setLegend, duration, bytes, count, percent, clamp */

if (data.course) {
  /** @type {Course} */
  const { hasSteps, isCut, edges, figures, map } = data.course;
  const columns = edges.length - 1;
  /** The stack is drawn in this many rows of cells. */
  const HEIGHT = 240;
  const OTHERS = { label: "(smaller states)", color: "#8a93a3" };
  const compact = new Intl.NumberFormat("en-US", { notation: "compact", maximumSignificantDigits: 3 }).format;

  const columnName = (/** @type {number} */ column) => (hasSteps ? `step ${count(edges[column])}` : duration(edges[column]));

  /**
   * @param {number} column
   * @returns {string}
   */
  function binName(column) {
    const [from, to] = [edges[column], edges[column + 1]];
    if (!hasSteps) return `${duration(from)} to ${duration(to)}`;
    return to - from > 1 ? `steps ${count(from)} to ${count(to - 1)}` : columnName(column);
  }

  /**
   * A time for each nanosecond is a share, and any other amount is shown for each second.
   * @param {number} value
   * @param {string} unit
   * @returns {string}
   */
  function written(value, unit) {
    if (unit === "ns") return hasSteps ? duration(value) : percent(value);
    const [amount, per] = hasSteps ? [value, ""] : [value * 1e9, "/s"];
    return (unit === "B" ? bytes(Math.round(amount)) : `${compact(amount)}${unit && " "}${unit}`) + per;
  }

  /**
   * @param {HTMLElement} parent
   * @param {{ top: number, text: string }[]} ticks Each with its distance from the top, from 0 to 1.
   */
  function setTicks(parent, ticks) {
    setChildren(parent, ticks.map(({ top, text }) => el("span", { style: { top: `${100 * top}%` } }, text)));
  }

  const figure = () => figures[$("#course-figure").selectedIndex];
  const stateOf = (/** @type {Layer} */ { label }) => statesByLabel.get(label) ?? OTHERS;
  const sumAt = (/** @type {number} */ column) => figure().layers.reduce((sum, { values }) => sum + (values[column] ?? 0), 0);
  /** The value at the top of the stack's axis. */
  let ceiling = 1;

  /**
   * @param {number} column
   * @param {number} row
   * @returns {Layer | undefined}
   */
  function layerAt(column, row) {
    let rest = ((HEIGHT - row - 0.5) / HEIGHT) * ceiling;
    return figure().layers.find(({ values }) => (rest -= values[column] ?? 0) < 0);
  }

  const stack = new Grid($("#course-stack"), {
    label: "The run over time, stacked by state",
    describe(/** @type {number} */ column, /** @type {number} */ row) {
      const [layer, { unit }] = [layerAt(column, row), figure()];
      const own = layer && `${stateOf(layer).label}: ${written(layer.values[column] ?? 0, unit)}`;
      return [binName(column), own, `in all: ${written(sumAt(column), unit)}`];
    },
    activate(/** @type {number} */ column = 0, /** @type {number} */ row = 0) {
      const state = statesByLabel.get(layerAt(column, row)?.label);
      if (state) choose({ state });
    },
  });

  function drawStack() {
    const { name, unit, layers } = figure();
    const sums = Array.from({ length: columns }, (_, column) => sumAt(column)).sort((a, b) => a - b);
    // A few slow steps must not flatten all the others.
    const peak = Math.min(sums[columns - 1], 2 * sums[Math.floor(0.95 * (columns - 1))]) || sums[columns - 1];
    const power = 10 ** Math.floor(Math.log10(peak));
    ceiling = power * ([1, 1.2, 1.6, 2, 2.4, 3.2, 4, 6, 8].find((round) => round * power * 1.001 >= peak) ?? 10);
    const colors = new Map(layers.map((layer) => [layer, channelsOf(stateOf(layer).color)]));
    stack.draw({
      columns,
      rows: HEIGHT,
      columnName,
      color(/** @type {number} */ column, /** @type {number} */ row) {
        const layer = layerAt(column, row);
        // A darker edge parts layers of like colours.
        return layer && colors.get(layer)?.map((channel) => channel * (layerAt(column, row - 1) === layer ? 1 : 0.7));
      },
    });
    setTicks($("#course-scale"), [0, 0.25, 0.5, 0.75].map((top) => ({ top, text: written(ceiling * (1 - top), unit) })));
    const per = hasSteps ? "in each step" : unit === "ns" ? "as a share of the thread time" : "in each second";
    $("#course-title").textContent = `${name} ${per}${map ? ", on the mean rank" : ""}`;
    setChildren($("#course-layers"), layers.map(stateOf).map((state) =>
      el("button", { class: "plain", "data-state": state.id, onclick: () => state !== OTHERS && choose({ state }) }, nameTag(state, 40)),
    ));
    $("#course-note").textContent = [
      isCut && "The steps next to the set-up and to the end of the run are left out, since their bins hold those too.",
      !hasSteps && "The program does not call step(), so the bins are of wall time.",
      sums[columns - 1] > ceiling * 1.001 && "The highest bins are cut off; their tooltips have the figures.",
      map?.rows[0].busiest && "A row of the map shows the busiest of its ranks.",
    ].filter(Boolean).join(" ");
  }

  /** @param {NonNullable<Course["map"]>} map */
  function showMap({ rows, means }) {
    const rankAt = (/** @type {number} */ column, /** @type {number} */ row) => rows[row].busiest?.[column] ?? rows[row].first;
    const ratioAt = (/** @type {number} */ column, /** @type {number} */ row) => (rows[row].values[column] ?? 0) / (means[column] || 1);
    const peak = Math.max(...rows.map(({ values }) => Math.max(...values.map((value) => value ?? 0))));
    $("#course-ranks").hidden = false;
    $("#course-map-title").textContent = `Each rank's time outside MPI, ${hasSteps ? "in each step" : "as a share of the thread time"}`;
    const grid = new Grid($("#course-map"), {
      label: "Map of ranks by time",
      describe(/** @type {number} */ column, /** @type {number} */ row) {
        const { first, last, values } = rows[row];
        const value = values[column];
        return [
          placeOf(rankAt(column, row)),
          binName(column),
          value === null ? "not reached" : `${written(value, "ns")} outside MPI, ${ratioAt(column, row).toFixed(2)} × the mean`,
          last > first && `the busiest of ranks ${first}–${last}`,
        ];
      },
      activate: (/** @type {number} */ column = 0, /** @type {number} */ row = 0) => choose({ rank: rankAt(column, row) }),
    });
    grid.canvas.style.height = `${rows.length * clamp(Math.floor(320 / rows.length), 1, 24)}px`;
    const step = Math.ceil(rows.length / 8);
    setTicks($("#course-rows"), rows.flatMap(({ first }, at) => (at % step ? [] : [{ top: at / rows.length, text: `rank ${first}` }])));

    function drawMap() {
      const relative = $("#course-colour").value === "mean";
      grid.draw({
        columns,
        rows: rows.length,
        columnName,
        color(/** @type {number} */ column, /** @type {number} */ row) {
          const value = rows[row].values[column];
          if (value === null) return undefined;
          return relative ? shade(RAMPS.deviation, 0.5 + Math.log2(ratioAt(column, row)) / 2) : shade(RAMPS.amount, value / (peak || 1));
        },
      });
      if (relative) setLegend($("#course-legend"), RAMPS.deviation, "half", "double");
      else setLegend($("#course-legend"), RAMPS.amount, "0", written(peak, "ns"));
    }
    addEventListener("theme", drawMap);
    addEventListener("resize", drawMap);
    keepInAddress($("#course-colour"));
    onChoice(drawMap);
  }

  setChildren($("#course-figure"), figures.map(({ name }) => el("option", { value: name }, name)));
  addEventListener("resize", drawStack);
  keepInAddress($("#course-figure"));
  onChoice(drawStack);
  if (map) showMap(map);
}
