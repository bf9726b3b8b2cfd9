// The call tree: sortable among siblings, collapsible and searchable. The arrow keys walk it.

{
  /** A larger tree starts with only its heavy paths open. */
  const SMALL_TREE = 60;
  /** Deeper rows are indented no further, so that their names keep their room. */
  const MAX_INDENT = 12;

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

  /** The row of each path that is drawn, in their order. */
  const rows = new Map();

  /** @param {Path} path Closed if it is open, and opened otherwise. */
  function toggle(path) {
    if (!open.delete(path)) open.add(path);
    draw();
  }

  function nameCell(path) {
    const onclick = (event) => {
      event.stopPropagation();
      toggle(path);
      $(`#twist-${path.id}`).focus();
    };
    const twist = path.children.length === 0 ? el("span", { class: "twist" }) : el("button", {
      id: `twist-${path.id}`,
      class: "plain twist",
      tabindex: -1,
      "aria-expanded": open.has(path),
      "aria-label": `Calls from ${path.state.label}`,
      onclick,
    }, open.has(path) ? "▾" : "▸");
    const depth = path.depth > MAX_INDENT ? el("small", { title: "Depth" }, `${path.depth} `) : "";
    const name = nameTag(path.state ?? path);
    name.prepend(depth);
    name.append(path.stopped ? " (stopped)" : "", path.counted ? " (counted, from all callers)" : "");
    return el("td", { style: { "padding-left": `${4 + 10 * Math.min(path.depth, MAX_INDENT)}px` } }, el("div", {}, twist, name));
  }

  /**
   * @param {Path} path The time in no state, or the time that recording took.
   * @returns {HTMLElement[]}
   */
  const cellsOfSum = (path) => columns.map(({ heading, key, cell }) => {
    if (heading === "state" || heading === "share") return cell(path);
    return el("td", {}, ["total", "width", "self"].includes(key) ? duration(path.width) : "");
  });

  /**
   * @param {Path} path
   * @param {HTMLElement[]} cells
   */
  function addRow(path, cells) {
    const properties = { id: `tree-${path.id}`, tabindex: -1, "aria-level": path.depth + 1, "data-state": path.state?.id };
    rows.set(path, el("tr", { ...properties, onclick: () => choose({ path }), onkeydown: (event) => walk(event, path) }, ...cells));
  }

  function draw() {
    rows.clear();
    const visit = (parent) => {
      for (const path of parent.children.filter((child) => found?.has(child) ?? true).sort(compare)) {
        addRow(path, columns.map(({ cell }) => cell(path)));
        if (open.has(path)) visit(path);
      }
    };
    visit(root);
    const none = el("tr", {}, el("td", { colspan: columns.length }, found ? "No state matches." : "No state to show."));
    const notes = rows.size === 0 ? [none] : [];
    for (const sum of [untimedPath, overhead].filter((sum) => sum.width > 0 && !found)) addRow(sum, cellsOfSum(sum));
    setChildren($("#tree tbody"), [...notes, ...rows.values()]);
    markRow();
    markChosen();
  }

  /** The Tab key stops at one row: the chosen one, or else the first. */
  function markRow() {
    const stop = rows.get(chosen.path) ?? rows.values().next().value;
    for (const [path, row] of rows) {
      row.setAttribute("aria-selected", path === chosen.path);
      row.tabIndex = row === stop ? 0 : -1;
    }
  }

  /**
   * @param {KeyboardEvent} event
   * @param {Path} path The row that has the focus.
   */
  function walk(event, path) {
    if (event.altKey || event.ctrlKey || event.metaKey) return;
    const order = [...rows.keys()];
    const [before, after] = [-1, 1].map((step) => order[order.indexOf(path) + step] ?? path);
    const isOpen = after.parent === path;
    const next = {
      ArrowUp: before,
      ArrowDown: after,
      ArrowLeft: isOpen || path.parent === root ? path : path.parent,
      ArrowRight: isOpen ? after : path,
      Home: order[0],
      End: order.at(-1),
    }[event.key];
    if (!next) return;
    event.preventDefault();
    if (event.key === (isOpen ? "ArrowLeft" : "ArrowRight")) toggle(path);
    choose({ path: next }, true);
    rows.get(next).focus();
  }

  /** Opens the rows above the chosen one, and scrolls the table to it. The page stays where it is. */
  function reveal() {
    if (chosen.path && !rows.has(chosen.path)) {
      for (let above = chosen.path.parent; above; above = above.parent) open.add(above);
      if (!found?.has(chosen.path)) [found, $("#tree-search").value] = [undefined, ""];
      draw();
    }
    markRow();
    const [row, box] = [rows.get(chosen.path), $("#tree .scroll")];
    if (!row) return;
    const top = row.offsetTop - $("#tree thead").offsetHeight;
    if (top < box.scrollTop || row.offsetTop + row.offsetHeight > box.scrollTop + box.clientHeight) box.scrollTop = top - 50;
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
    "Shares are of the thread time.",
    run.pooled && "Wall is the longest that one thread spent in the calls; threads and self are sums.",
    run.ranks > 1 && "Imbalance is the slowest rank over the mean.",
    data.paths.some((path) => path.selfError !== undefined) && "~ marks an estimate from sampled calls, ± its 95% interval.",
    data.paths.some((path) => path.caveat === "?") && "? marks calls too short to measure; most of their time shows in their caller's.",
    data.paths.some((path) => path.stopped) && "≥ marks what was recorded until the budget stopped the state.",
    data.paths.some((path) => path.counted) && "Calls that were only counted have no call path. They stand at the top level, and times marked ≥ lack them.",
  ].filter(Boolean).join(" ");
  draw();
  onChoice(reveal);
  addEventListener("show-row", () => rows.get(chosen.path)?.scrollIntoView({ block: "nearest" }));
}
