// The matrix of point-to-point messages: a row for each sender, a column for each receiver.

if (data.traffic) {
  const { bin, highestRank } = data.traffic;
  const LISTED = 10;
  /** A matrix of up to so many rows has its figures written in its cells. */
  const LABELLED = 8;
  const side = Math.floor(highestRank / bin) + 1;
  const cells = data.traffic.cells.map(([from, to, messages, size]) => ({ from, to, messages, bytes: size }));
  const byPlace = new Map(cells.map((cell) => [cell.from * side + cell.to, cell]));

  function nameOf(block) {
    const [low, high] = [block * bin, Math.min((block + 1) * bin - 1, highestRank)];
    return low === high ? placeOf(low) : `ranks ${low}–${high}`;
  }

  function describe(to, from) {
    const cell = byPlace.get(from * side + to);
    const amount = cell ? `${bytes(cell.bytes)} in ${counted(cell.messages, "message")}` : "no messages";
    return [`${nameOf(from)} → ${nameOf(to)}`, amount];
  }

  const grid = new Grid($("#traffic-grid"), { label: "Messages by sender and receiver", describe });
  const figures = el("div", { class: "cells", style: { "--side": side } });
  grid.canvas.after(figures);
  const step = Math.ceil(side / LABELLED);
  setChildren($("#traffic-senders"), Array.from({ length: Math.max(1, Math.round(side / step)) }, (_, at) =>
    el("span", { style: { top: `${(100 * at * step) / side}%` } }, `from ${at * step * bin}`)));

  function draw() {
    const key = $("#traffic-figure").value;
    const ordered = [...cells].sort((a, b) => b[key] - a[key]);
    const most = ordered[0][key];
    grid.draw({
      columns: side,
      rows: side,
      columnName: (column) => `to ${column * bin}`,
      color(to, from) {
        const cell = byPlace.get(from * side + to);
        if (!cell) return undefined;
        return shade(RAMPS.amount, most > 0 ? cell[key] / most : 0);
      },
    });
    const format = key === "bytes" ? bytes : count;
    setLegend($("#traffic-legend"), RAMPS.amount, format(0), format(most));
    setChildren(figures, side > LABELLED ? [] : cells.map((cell) =>
      el("span", { style: { "grid-area": `${cell.from + 1} / ${cell.to + 1}` } }, format(cell[key]))));
    $("#traffic-top").replaceChildren(tableOf({
      title: "The busiest pairs",
      headings: ["sender", "receiver", "messages", "bytes"],
      rows: ordered.slice(0, LISTED).map((cell) => ({
        label: nameOf(cell.from),
        depth: 0,
        cells: [nameOf(cell.to), count(cell.messages), bytes(cell.bytes)],
      })),
    }));
  }

  $("#traffic-note").textContent =
    `A row is a sending rank, and a column a receiving one. A hatched cell has no messages.${bin > 1 ? ` A cell sums ${bin} by ${bin} ranks.` : ""}`;
  addEventListener("theme", draw);
  keepInAddress($("#traffic-figure"));
  onChoice(draw);
}
