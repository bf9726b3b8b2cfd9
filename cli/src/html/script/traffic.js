// The matrix of point-to-point messages: a row for each sender, a column for each receiver.

if (data.traffic) {
  const { bin, highestRank } = data.traffic;
  const LISTED = 16;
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

  function draw() {
    const key = $("#traffic-figure").value;
    const ordered = [...cells].sort((a, b) => b[key] - a[key]);
    const [most, least] = [ordered[0][key], ordered.at(-1)[key]];
    const range = Math.log1p(most) - Math.log1p(least);
    grid.draw({
      columns: side,
      rows: side,
      columnName: (column) => `to ${column * bin}`,
      color(to, from) {
        const cell = byPlace.get(from * side + to);
        if (!cell) return undefined;
        const position = range > 0 ? (Math.log1p(cell[key]) - Math.log1p(least)) / range : 1;
        // The ramp's very start would look like no traffic.
        return shade(RAMPS.amount, 0.2 + 0.8 * position);
      },
    });
    const format = key === "bytes" ? bytes : count;
    setLegend($("#traffic-legend"), RAMPS.amount, format(least), format(most));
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
    `Senders run downward from rank 0, receivers to the right. Colour is on a log scale.${bin > 1 ? ` A cell sums ${bin} by ${bin} ranks.` : ""}`;
  $("#traffic").addEventListener("change", draw);
  addEventListener("theme", draw);
  draw();
}
