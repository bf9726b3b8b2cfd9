// Sortable headings, and the tables that the terminal's report also has.

/** A row of headings that calls `sort(column, sign)`. Names start upward and figures downward. */
function sortableHeadings(headings, sort, initial, initialSign = -1) {
  const cells = headings.map((heading, column) => {
    const onclick = () => {
      const before = cells[column].getAttribute("aria-sort");
      const ascending = before ? before === "descending" : column === 0;
      for (const cell of cells) cell.removeAttribute("aria-sort");
      cells[column].setAttribute("aria-sort", ascending ? "ascending" : "descending");
      sort(column, ascending ? 1 : -1);
    };
    const order = column !== initial ? undefined : initialSign < 0 ? "descending" : "ascending";
    return el("th", { scope: "col", "aria-sort": order }, el("button", { class: "plain", onclick }, heading));
  });
  return el("tr", {}, ...cells);
}

/** A longer table shows only its first rows, until the reader unfolds it. The style sheet hides the others. */
const UNFOLDED_ROWS = 10;

/**
 * @param {{label: string, depth: number, cells: string[], state?: number, rank?: number}} row
 * @returns {HTMLElement} A row that chooses its state or its rank, if it has one.
 */
function tableRow(row) {
  const [state, rank] = [states.get(row.state), row.rank];
  const choice = state ? { state } : rank === undefined ? undefined : { rank };
  const tag = nameTag({ label: row.label, color: row.color && (state ?? row).color });
  const name = choice ? el("button", { class: "plain" }, tag) : tag;
  return el("tr", { "data-state": state?.id, "data-rank": rank, ...(choice && { onclick: () => choose(choice) }) },
    el("td", { style: { "padding-left": `${8 + 16 * row.depth}px` } }, name),
    ...row.cells.map((cell) => el("td", {}, cell)),
  );
}

function tableOf({ title, headings, rows, sums = [], footer = "" }) {
  const body = el("tbody");
  const show = (ordered) => {
    setChildren(body, ordered.map(tableRow));
    if (body.isConnected) markChosen();
  };
  const sort = (column, sign) => {
    const text = (row) => (column === 0 ? row.label : (row.cells[column - 1] ?? ""));
    const compare = (a, b) => magnitude(a) - magnitude(b) || a.localeCompare(b, "en", { numeric: true });
    show([...rows].sort((a, b) => sign * compare(text(a), text(b))));
  };
  show(rows);
  // Sorting would part indented rows from those that they belong to.
  const head = rows.some((row) => row.depth > 0)
    ? el("tr", {}, ...headings.map((heading) => el("th", { scope: "col" }, heading)))
    : sortableHeadings(headings, sort);
  const isLong = rows.length > UNFOLDED_ROWS;
  const table = el("table", { class: isLong ? "folded" : undefined }, el("thead", {}, head), body, el("tfoot", {}, ...sums.map(tableRow)));
  const showAll = `Show all ${count(rows.length)} rows`;
  const onclick = ({ target }) => (target.textContent = table.classList.toggle("folded") ? showAll : "Show fewer rows");
  const more = isLong ? el("button", { class: "more", onclick }, showAll) : "";
  return el("div", {}, el("h3", {}, title), el("div", { class: "scroll" }, table), more, el("p", { class: "hint" }, footer));
}

$("#waits").append(...data.waits.map(tableOf));
$("#details").append(...data.details.map(tableOf));
