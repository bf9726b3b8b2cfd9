// @ts-check
// The chosen state's functions or call sites, beside their lines in the source.
/* global $, withCode, address, el, setChildren, data, statesByLabel, chosen, choose, onChoice, tableOf, duration, percent, count, counted */
if (data.code.length > 0) {
  /** @type {CodeOfState[]} */
  const all = [...data.code].sort((a, b) => b.whole - a.whole);
  const menu = $("#code-state");

  /**
   * @param {CodeOfState} code
   * @returns {HTMLElement[]}
   */
  function tables({ whole, asleep, functions, more, moreNs, sites }) {
    const share = (/** @type {number} */ ns) => percent(whole > 0 ? ns / whole : 0);
    const ofSites = {
      title: "Call sites",
      headings: ["caller", "calls", "total", "of state", "at"],
      rows: sites.map((site) => ({ label: site.name, depth: 0, cells: [count(site.calls), duration(site.ns), share(site.ns), site.at] })),
    };
    const unsampled = functions.reduce((rest, own) => rest - own.ns, whole - moreNs - asleep);
    const sum = (/** @type {string} */ label, /** @type {number} */ ns) => ({ label, depth: 0, cells: [`~${duration(ns)}`, "", `~${share(ns)}`, ""] });
    const sums = [
      ...(more > 0 ? [sum(`(${counted(more, "more function")})`, moreNs)] : []),
      ...(asleep >= whole / 1000 ? [sum("(asleep while other threads work)", asleep)] : []),
      ...(unsampled >= whole / 1000 ? [sum("(no samples: kernel, or not running)", unsampled)] : []),
    ];
    const ofFunctions = {
      title: "Functions in the self time",
      headings: ["function", "self", "error", "of state", "hottest line"],
      rows: functions.map((own) => ({ label: own.name, depth: 0, cells: [`~${duration(own.ns)}`, `±${duration(own.error)}`, `~${share(own.ns)}`, own.at] })),
      sums,
      footer: "These are estimates from stack samples, with their 95% intervals.",
    };
    return [ofSites, ofFunctions].filter((table) => table.rows.length > 0).map(tableOf);
  }

  /**
   * @param {Listing} listing
   * @param {CodeOfState} code
   * @returns {HTMLElement}
   */
  function source({ file, found, isNewer, lines }, { whole, sites, listings }) {
    const most = Math.max(1, ...listings.flatMap((listing) => listing.lines.map((line) => line.ns)));
    const mark = sites.length > 0 ? "" : "~";
    const rows = lines.map(({ number, text, ns }, at) =>
      el("div", { class: at > 0 && lines[at - 1].number < number - 1 ? "line after-gap" : "line", style: { "--heat": ns / most } },
        el("span", {}, ns > 0 ? mark + percent(ns / Math.max(whole, ns)) : ""),
        el("span", {}, String(number)),
        el("code", {}, text),
      ),
    );
    const doubt = found
      ? isNewer && "This file was written after the run began, so its lines may have moved."
      : "This file is not at hand. `timed-state report --source DIR` says where the source tree is.";
    return el("div", {}, el("h3", { class: "name" }, file), el("div", { class: "listing", tabindex: 0 }, ...rows), el("p", { class: "hint" }, ...withCode(doubt || "")));
  }

  function draw() {
    const code = all.find(({ label }) => label === chosen.state.label) ?? (address().has("state") ? undefined : all[0]);
    menu.value = code?.label ?? "";
    $("#code-note").textContent = code ? "" : `No stack sample or call site belongs to ${chosen.state.label}. Choose another state.`;
    setChildren($("#code-tables"), code ? tables(code) : []);
    setChildren($("#code-listings"), code ? code.listings.map((listing) => source(listing, code)) : []);
  }

  setChildren(menu, all.map(({ label }) => el("option", { value: label }, label)));
  menu.addEventListener("change", () => choose({ state: statesByLabel.get(menu.value) }));
  onChoice(draw);
}
