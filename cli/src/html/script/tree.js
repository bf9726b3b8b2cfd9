// The call tree: sortable among siblings, collapsible and searchable. The arrow keys walk it.

{
  /** A larger tree starts with only its heavy paths open. */
  const SMALL_TREE = 60;
  /** Deeper rows are indented no further, so that their names keep their room. */
  const MAX_INDENT = 12;

  /** Whether stack samples give a path's times. */
  const isSampled = (path) => path.owner !== undefined || path.isShared;
  const time = (key, errorKey) => (path) => {
    const sampled = key === "self" ? path.self : path.width;
    if (isSampled(path)) return el("td", {}, sampled > 0 ? `~${duration(sampled)}` : "-");
    if (path.caveat) return el("td", {}, path.caveat + duration(path[key]));
    const error = path[errorKey];
    const margin = error === undefined ? "" : el("small", {}, ` ±${duration(error)}`);
    return el("td", {}, marked(duration(path[key]), error), margin);
  };
  const ofCall = (key) => (path) =>
    el("td", {}, path[key] === undefined ? "-" : marked(duration(path[key]), path.totalError));
  const shareCell = (path) => {
    const share = percent(shareOf(path.width));
    const text = isSampled(path) ? `~${share}` : withCaveat(path, share, marked(share, path.totalError));
    return el("td", { class: "share", style: { "--share": share } }, text);
  };
  // Where threads work for each other's calls, a total would mix wall time and summed time.
  const totals = run.pooled ? [["wall", "wall"], ["threads", "width"]] : [["total", "total"]];
  const columns = [
    { heading: "state", cell: nameCell },
    { heading: "share", key: "width", cell: shareCell },
    { heading: "calls", key: "calls", cell: (path) => el("td", {}, isSampled(path) || path.calls === 0 ? "-" : atLeast(path) + count(path.calls)) },
    ...totals.map(([heading, key]) => ({ heading, key, cell: time(key, "totalError") })),
    { heading: "self", key: "self", cell: time("self", "selfError") },
    ...["p50", "p99", "max"].map((key) => ({ heading: key, key, cell: ofCall(key) })),
  ];
  if (run.ranks > 1) {
    columns.push({ heading: "imbalance", key: "imbalance", cell: (path) => el("td", {}, path.imbalance?.toFixed(2) ?? "-") });
  }

  const isHeavy = (path) => shareOf(path.width) >= 0.05;
  const startsOpen = (path) => (path.owner ? isOfFunctions && isHeavy(path) : path.children.length > 0 && (data.paths.length <= SMALL_TREE || isHeavy(path)));
  const allPaths = [...paths.values()].filter((path) => path !== otherThreadsPath && path.owner !== otherThreadsPath);
  let open = new Set(allPaths.filter(startsOpen));
  /** The paths that match the search or lead to a match, if there is a search. */
  let found;
  /** The matches themselves, each with the name of the call site that matches, unless its own name does. */
  const matches = new Map();
  /** Whether the search has found files, which are listed below the tree. */
  let hasFiles = false;
  /** Until a heading is clicked, the order is that of `--sort`. */
  let compare;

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
    const twist = pathsBelow(path).length === 0 ? el("span", { class: "twist" }) : el("button", {
      id: `twist-${path.id}`,
      class: "plain twist",
      tabindex: -1,
      "aria-expanded": open.has(path),
      "aria-label": `Calls from ${lookOf(path).label}`,
      onclick,
    }, open.has(path) ? "▾" : "▸");
    const depth = path.depth > MAX_INDENT ? el("small", { title: "Depth" }, `${path.depth} `) : "";
    const name = nameTag(lookOf(path));
    name.classList.toggle("sampled", path.owner !== undefined);
    name.prepend(depth);
    if (matches.get(path)) name.append(el("small", {}, ` from ${shortName(matches.get(path), 60)}`));
    name.append(path.stopped ? " (stopped)" : "", path.counted ? " (counted, from all callers)" : "");
    return el("td", { style: { "padding-left": `${4 + 10 * Math.min(path.depth, MAX_INDENT)}px` } }, el("div", {}, twist, name, path.rates ? el("small", { class: "rate" }, path.rates) : ""));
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
    const properties = { id: `tree-${path.id}`, tabindex: -1, "aria-level": path.depth + 1, "data-state": path.owner ? undefined : path.state?.id };
    rows.set(path, el("tr", { ...properties, onclick: () => choose({ path }), onkeydown: (event) => walk(event, path) }, ...cells));
  }

  function draw() {
    rows.clear();
    const sums = [untimedPath, overhead];
    const visit = (parent, isInMatch) => {
      const children = pathsBelow(parent).filter((child) => child.width > 0 || !sums.includes(child));
      for (const path of children.filter((child) => isInMatch || (found?.has(child) ?? true)).sort(compare ?? (() => 0))) {
        addRow(path, sums.includes(path) ? cellsOfSum(path) : columns.map(({ cell }) => cell(path)));
        if (open.has(path)) visit(path, isInMatch || matches.has(path));
      }
    };
    visit(root, false);
    const isEmpty = found ? rows.size === 0 : root.children.length === 0 && !isOfFunctions;
    const none = el("tr", {}, el("td", { colspan: columns.length }, found ? `No state or function matches${hasFiles ? "" : ", and no file"}.` : "No state to show."));
    const notes = isEmpty ? [none] : [];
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
    if (event.altKey || event.ctrlKey || event.metaKey || (event.key === "Enter" && event.target !== rows.get(path))) return;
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
      Enter: path,
    }[event.key];
    if (!next) return;
    event.preventDefault();
    if (event.key === (isOpen ? "ArrowLeft" : "ArrowRight")) toggle(path);
    choose({ path: next }, true);
    rows.get(next).focus();
  }

  /** The path that was chosen when `reveal` last ran. A new search may hide it. */
  let revealed = address().has("search") ? chosen.path : undefined;

  /** Opens the rows above the chosen one, and scrolls the table to it. The page stays where it is. */
  function reveal() {
    if (chosen.path && chosen.path !== revealed && !rows.has(chosen.path)) {
      revealed = chosen.path;
      for (let above = chosen.path.parent; above; above = above.parent) open.add(above);
      if (found && !found.has(chosen.path)) keepSearch("");
      else draw();
    }
    revealed = chosen.path;
    markRow();
    const [row, box] = [rows.get(chosen.path), $("#tree .scroll")];
    if (!row) return;
    const top = row.offsetTop - $("#tree thead").offsetHeight;
    if (top < box.scrollTop || row.offsetTop + row.offsetHeight > box.scrollTop + box.clientHeight) box.scrollTop = top - 50;
  }

  function sort(column, sign) {
    const { key } = columns[column];
    const figure = (path) => path[key] ?? (["total", "self"].includes(key) ? path.width : 0);
    const label = (path) => lookOf(path).label;
    compare = (a, b) => sign * (key ? figure(a) - figure(b) : label(a).localeCompare(label(b)));
    draw();
  }

  /** A path matches by its name, or by that of a function that makes its MPI calls. */
  function search(text) {
    const has = (name) => name.toLowerCase().includes(text);
    const callers = new Map(data.code.map(({ label, sites }) => [label, sites.map((site) => site.name)]));
    found = text ? new Set() : undefined;
    matches.clear();
    hasFiles = findFiles(text);
    for (const match of text ? allPaths : []) {
      const { label } = lookOf(match);
      const isNamed = has(label) || (match === untimedPath && has(untimed.label));
      const inside = isNamed ? "" : (match.isPart || match.owner ? [] : (callers.get(label) ?? [])).find(has);
      if (inside === undefined) continue;
      matches.set(match, inside);
      open.delete(match);
      for (let path = match; path; path = path.parent) found.add(path);
      for (let path = match.parent; path; path = path.parent) open.add(path);
    }
    draw();
  }

  function keepSearch(typed) {
    $("#tree-search").value = typed;
    search(typed.trim().toLowerCase());
    changeAddress({ search: typed || undefined }, true);
  }

  function openOnly(paths) {
    open = new Set(paths);
    draw();
  }

  const [sortedBy, order] = (address().get("sort") ?? "").split(" ");
  const [sorted, sign] = [columns.findIndex(({ heading }) => heading === sortedBy), order === "up" ? 1 : -1];
  const keepSort = (column, sign) => {
    sort(column, sign);
    changeAddress({ sort: `${columns[column].heading} ${sign > 0 ? "up" : "down"}` }, true);
  };
  $("#tree thead").append(sortableHeadings(columns.map(({ heading }) => heading), keepSort, sorted, sign));
  if (sorted >= 0) sort(sorted, sign);
  $("#tree-search").addEventListener("input", ({ target }) => keepSearch(target.value));
  $("#tree-search").addEventListener("keydown", ({ key }) => {
    const first = [...rows.keys()].find((path) => matches.has(path));
    if (key === "Enter" && !first && hasFiles) $("#tree-files button").click();
    if (key !== "Enter" || !first) return;
    choose({ path: first });
    rows.get(first).focus();
  });
  $("#tree-expand").addEventListener("click", () => openOnly(allPaths));
  $("#tree-collapse").addEventListener("click", () => openOnly([]));
  $("#tree-note").textContent = [
    "Shares are of the thread time.",
    data.flames.length > 0 && "Rows in italics are functions, with times from stack samples.",
    run.pooled && "Wall is the longest that one thread spent in the calls; threads and self are sums.",
    run.ranks > 1 && "Imbalance is the slowest rank over the mean.",
    data.paths.some((path) => path.selfError !== undefined) && "~ marks an estimate from sampled calls, ± its 95% interval.",
    data.paths.some((path) => path.caveat === "?") && "? marks calls too short to measure; most of their time shows in their caller's.",
    data.paths.some((path) => path.stopped) && "≥ marks what was recorded until the budget stopped the state.",
    data.paths.some((path) => path.counted) && "Calls that were only counted have no call path. They stand at the top level, and figures marked ≥ lack them.",
  ].filter(Boolean).join(" ");
  $("#tree-search").value = address().get("search") ?? "";
  search($("#tree-search").value.trim().toLowerCase());
  onChoice(reveal);
  addEventListener("show-row", () => rows.get(chosen.path)?.scrollIntoView({ block: "nearest" }));
}
