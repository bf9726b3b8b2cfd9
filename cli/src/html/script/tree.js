// The call tree: sortable among siblings, collapsible and searchable.

{
  /** A larger tree starts with only its heavy paths open. */
  const SMALL_TREE = 60;

  const time = (key, errorKey) => (path) => {
    if (path.caveat) return el("td", {}, path.caveat + duration(path[key]));
    const error = path[errorKey];
    const margin = error === undefined ? "" : el("small", {}, ` ±${duration(error)}`);
    return el("td", {}, marked(duration(path[key]), error), margin);
  };
  const ofCall = (key) => (path) =>
    el("td", {}, path[key] === undefined ? "-" : marked(duration(path[key]), path.totalError));
  const shareCell = (path) => {
    const share = percent(shareOf(path.width));
    return el("td", { class: "share", style: { "--share": share } }, withCaveat(path, share, marked(share, path.totalError)));
  };
  // Where threads work for each other's calls, a total would mix wall time and summed time.
  const totals = run.pooled ? [["wall", "wall"], ["threads", "width"]] : [["total", "total"]];
  const columns = [
    { heading: "state", cell: nameCell },
    { heading: "share", key: "width", cell: shareCell },
    { heading: "calls", key: "calls", cell: (path) => el("td", {}, atLeast(path) + count(path.calls)) },
    ...totals.map(([heading, key]) => ({ heading, key, cell: time(key, "totalError") })),
    { heading: "self", key: "self", cell: time("self", "selfError") },
    ...["p50", "p99", "max"].map((key) => ({ heading: key, key, cell: ofCall(key) })),
  ];
  if (run.ranks > 1) {
    columns.push({ heading: "imbalance", key: "imbalance", cell: (path) => el("td", {}, path.imbalance.toFixed(2)) });
  }

  let open = new Set(data.paths.filter((path) => data.paths.length <= SMALL_TREE || shareOf(path.width) >= 0.05));
  /** The paths that match the search or lead to a match, if there is a search. */
  let found;
  /** Until a heading is clicked, the order is that of `--sort`. */
  let compare = () => 0;

  function nameCell(path) {
    const onclick = () => {
      if (!open.delete(path)) open.add(path);
      draw();
      $(`#twist-${path.id}`).focus();
    };
    const twist = path.children.length === 0 ? el("span", { class: "twist" }) : el("button", {
      id: `twist-${path.id}`,
      class: "plain twist",
      "aria-expanded": open.has(path),
      "aria-label": `Calls from ${path.state.label}`,
      onclick,
    }, open.has(path) ? "▾" : "▸");
    const name = el("button", { class: "plain", onclick: () => choose(path.state) }, nameTag(path.state));
    return el("td", { style: { "padding-left": `${4 + 14 * path.depth}px` } }, twist, name, path.stopped ? " (stopped)" : "");
  }

  /** @returns {HTMLElement} The row of the time that recording took. */
  function overheadRow() {
    const cell = ({ heading, key }) => {
      if (heading === "state") return el("td", { style: { "padding-left": "4px" } }, el("span", { class: "twist" }), overhead.label);
      if (heading === "share") return shareCell(overhead);
      return el("td", {}, ["total", "width", "self"].includes(key) ? duration(overhead.width) : "");
    };
    return el("tr", { id: "tree-overhead" }, ...columns.map(cell));
  }

  function draw() {
    const rows = [];
    const visit = (parent) => {
      for (const path of parent.children.filter((child) => found?.has(child) ?? true).sort(compare)) {
        rows.push(el("tr", { "data-state": path.state.id }, ...columns.map(({ cell }) => cell(path))));
        if (open.has(path)) visit(path);
      }
    };
    visit(root);
    if (rows.length === 0) {
      rows.push(el("tr", {}, el("td", { colspan: columns.length }, found ? "No state matches." : "No state to show.")));
    }
    if (overhead.width > 0 && !found) rows.push(overheadRow());
    setChildren($("#tree tbody"), rows);
    markChosen();
  }

  function sort(column, sign) {
    const { key } = columns[column];
    compare = (a, b) => sign * (key ? (a[key] ?? 0) - (b[key] ?? 0) : a.state.label.localeCompare(b.state.label));
    draw();
  }

  function search(text) {
    found = text ? new Set() : undefined;
    for (const match of data.paths.filter((path) => text && path.state.label.toLowerCase().includes(text))) {
      for (let path = match; path && !found.has(path); path = path.parent) {
        found.add(path);
        open.add(path);
      }
    }
    draw();
  }

  function openOnly(paths) {
    open = new Set(paths);
    draw();
  }

  $("#tree thead").append(sortableHeadings(columns.map(({ heading }) => heading), sort));
  $("#tree-search").addEventListener("input", ({ target }) => search(target.value.trim().toLowerCase()));
  $("#tree-expand").addEventListener("click", () => openOnly(data.paths));
  $("#tree-collapse").addEventListener("click", () => openOnly([]));
  $("#tree-note").textContent = [
    `${percent(shareOf(run.untimed))} of thread time lies in no state.`,
    run.pooled && "Wall is the longest that one thread spent in the calls; threads and self are sums.",
    run.ranks > 1 && "Imbalance is the slowest rank over the mean.",
    data.paths.some((path) => path.selfError !== undefined) && "~ marks an estimate from sampled calls, ± its 95% interval.",
    data.paths.some((path) => path.caveat === "?") && "? marks calls too short to measure; most of their time shows in their caller's.",
    data.paths.some((path) => path.stopped) && "≥ marks what was recorded until the budget stopped the state.",
  ].filter(Boolean).join(" ");
  draw();
}
