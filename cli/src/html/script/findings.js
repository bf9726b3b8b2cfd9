// @ts-check
// The findings. The states, calls and ranks that they name can be clicked.

/* global $, withCode, choose, data, el, goTo, hosts, paths, setChildren, statesByLabel */

{
  /** @typedef {string | HTMLElement} Part */

  /**
   * Makes a link of the last place where `name` stands as a word of its own.
   * @param {Part[]} parts
   * @param {string} name
   * @param {() => void} follow
   * @returns {Part[]}
   */
  const linked = (parts, name, follow) => {
    for (const [index, part] of [...parts.entries()].reverse()) {
      if (typeof part !== "string") continue;
      for (let at = part.lastIndexOf(` ${name}`); at >= 0; at = part.slice(0, at).lastIndexOf(` ${name}`)) {
        const rest = part.slice(at + 1 + name.length);
        if (/^[\p{L}\p{N}_]/u.test(rest)) continue;
        const onclick = (/** @type {Event} */ event) => {
          event.preventDefault();
          follow();
        };
        const link = el("a", { href: "#", onclick }, name);
        return [...parts.slice(0, index), part.slice(0, at + 1), link, rest, ...parts.slice(index + 1)];
      }
    }
    return parts;
  };

  /** @param {Partial<Choice>} changes */
  const showInTree = (changes) => {
    choose(changes);
    dispatchEvent(new Event("show-row"));
  };

  /**
   * @param {Finding} finding
   * @returns {HTMLElement}
   */
  const item = ({ kind, text, advice, setting, distorts, call, ranks, state: label }) => {
    const [state, path] = [statesByLabel.get(label), paths.get(String(call?.path))];
    const colon = text.indexOf(": ") + 1;
    /** @type {Part[]} */
    let parts = [el("strong", {}, text.slice(0, colon)), text.slice(colon)];
    if (call && path) parts = linked(parts, call.label, () => showInTree({ path }));
    if (state) parts = linked(parts, state.label, () => showInTree({ state }));
    for (const rank of ranks.filter((rank) => hosts.has(rank))) {
      const showRank = () => {
        choose({ state, rank });
        $("#heat").scrollIntoView();
      };
      parts = linked(linked(parts, `rank ${rank}`, showRank), `Rank ${rank}`, showRank);
    }
    // The page has what the trace shows, so it need not advise one.
    const hasWaits = data.waits.length > 0 && ["waiting", "transfer", "load_imbalance", "serial"].includes(kind);
    const showWaits = (/** @type {Event} */ event) => {
      event.preventDefault();
      goTo($("#waits"));
    };
    const words = withCode(hasWaits ? advice.split(" With TIMED_STATE_TRACE")[0] : advice);
    const link = hasWaits ? [" ", el("a", { href: "#waits", onclick: showWaits }, "See who waited for whom.")] : [];
    const cure = [el("span", { class: "advice" }, " ", ...words, ...link), setting ? el("code", { class: "setting" }, setting) : ""];
    return el("li", { class: distorts ? "distorts" : undefined }, ...parts, ...cure);
  };

  setChildren($("#findings ol"), data.findings.map(item));
}
