// Sortable headings, and the tables that the terminal's report also has.

/** A row of headings that calls `sort(column, sign)`. Names start upward and figures downward. */
function sortableHeadings(headings, sort, initial) {
  const cells = headings.map((heading, column) => {
    const onclick = () => {
      const before = cells[column].getAttribute("aria-sort");
      const ascending = before ? before === "descending" : column === 0;
      for (const cell of cells) cell.removeAttribute("aria-sort");
      cells[column].setAttribute("aria-sort", ascending ? "ascending" : "descending");
      sort(column, ascending ? 1 : -1);
    };
    const order = column === initial ? "descending" : undefined;
    return el("th", { scope: "col", "aria-sort": order }, el("button", { class: "plain", onclick }, heading));
  });
  return el("tr", {}, ...cells);
}

function tableOf({ title, headings, rows }) {
  const body = el("tbody");
  const show = (ordered) => setChildren(body, ordered.map((row) => el("tr", {},
    el("td", { style: { "padding-left": `${8 + 16 * row.depth}px` } }, nameTag(row)),
    ...row.cells.map((cell) => el("td", {}, cell)),
  )));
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
  const table = el("table", {}, el("thead", {}, head), body);
  return el("div", {}, el("h3", {}, title), el("div", { class: "scroll" }, table));
}

$("#findings").append(...data.findings.map(tableOf));
$("#details").append(...data.details.map(tableOf));
