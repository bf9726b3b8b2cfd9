// The durations of the chosen state's calls. Both axes are logarithmic, so one slow call shows.

{
  const [LEFT, RIGHT, TOP, BOTTOM] = [46, 392, 34, 188];
  const LABEL_WIDTH = 33;
  const shortCount = new Intl.NumberFormat("en-US", { notation: "compact" }).format;
  const text = (x, y, anchor, content) => shape("text", { x, y, "text-anchor": anchor }, content);

  /** At most five round durations between `low` and `high`. */
  function ticks(low, high) {
    const decades = Math.log10(high / low);
    const steps = decades > 2.2 ? [1] : decades > 0.8 ? [1, 2, 5] : [1, 1.5, 2, 3, 4, 5, 6, 8];
    const all = Array.from({ length: 20 }, (_, power) => steps.map((step) => step * 10 ** power)).flat();
    const inside = all.filter((ns) => Number.isInteger(ns) && ns >= low && ns <= high);
    return inside.filter((_, at) => at % Math.ceil(inside.length / 5) === 0);
  }

  function plot(state) {
    const { bars, low, high } = state;
    const x = (ns) => LEFT + ((RIGHT - LEFT) * Math.log(Math.max(ns, 1) / low)) / Math.log(high / low);
    const most = Math.max(...bars);
    // The axis starts below 1, which gives a single call some height.
    const y = (calls) => BOTTOM - ((BOTTOM - TOP) * Math.log(calls * 2)) / Math.log(most * 2);
    const edge = (at) => low * (high / low) ** (at / bars.length);
    const parts = [text(LEFT - 5, TOP - 12, "end", "calls")];

    for (let calls = 1; calls <= most; calls *= most > 1e6 ? 100 : 10) {
      parts.push(shape("line", { class: "rule", x1: LEFT, x2: RIGHT, y1: y(calls), y2: y(calls) }));
      parts.push(text(LEFT - 5, y(calls) + 4, "end", shortCount(calls)));
    }
    parts.push(shape("line", { class: "rule", x1: LEFT, x2: RIGHT, y1: BOTTOM, y2: BOTTOM }));
    for (const ns of ticks(low, high)) {
      parts.push(shape("line", { class: "rule", x1: x(ns), x2: x(ns), y1: TOP, y2: BOTTOM + 4 }));
      parts.push(text(Math.min(x(ns), RIGHT - 20), BOTTOM + 16, "middle", duration(ns).replace(/\.0+ /, " ")));
    }
    const width = (RIGHT - LEFT) / bars.length;
    bars.forEach((calls, at) => {
      if (calls === 0) return;
      const lines = () => [`${duration(edge(at))} to ${duration(edge(at + 1))}`, marked(counted(calls, "call"), state.totalError)];
      const box = { x: LEFT + at * width, y: y(calls), width: width - 0.7, height: BOTTOM - y(calls) };
      parts.push(shape("rect", { ...box, fill: state.color, ...tooltip.of(lines) }));
    });
    let free = LEFT + 14;
    for (const [order, key] of ["p50", "p90", "p99"].entries()) {
      const at = x(state[key]);
      const labelAt = clamp(at, free, RIGHT + 24 - (3 - order) * LABEL_WIDTH);
      parts.push(shape("polyline", { class: "mark", fill: "none", points: `${at},${BOTTOM} ${at},${TOP - 4} ${labelAt},${TOP - 12}` }));
      parts.push(text(labelAt, TOP - 16, "middle", key));
      free = labelAt + LABEL_WIDTH;
    }
    return parts;
  }

  function draw() {
    const own = data.paths.filter((path) => path.state === chosen.state);
    const isOfPath = chosen.isOfPath && own.length > 1 && !chosen.path.isPart && chosen.path.calls < chosen.state.calls;
    const { id, label, color, description, group, role, file, line } = chosen.state;
    const state = isOfPath ? { ...chosen.path, id, label, color, description, group, role, file, line } : chosen.state;
    const caller = chosen.path?.parent.state ? `below ${chosen.path.parent.state.label}` : "at the top of the tree";
    $("#latency-paths").textContent = isOfPath ? `Only the calls on the chosen path, ${caller}.` : own.length > 1 ? `The calls on all ${own.length} paths.` : chosen.path?.isPart ? "The calls from all callers." : "";
    const declared = state.file && `${state.file}:${state.line}`;
    $("#latency-state").value = state.id;
    $("#latency-name").textContent = state.label;
    $("#latency-about").textContent = [state.description, state.group, state.role?.replaceAll("_", " "), declared, caveatOf(state)]
      .filter(Boolean).join(" · ");
    $("#latency-plot").setAttribute("aria-label", `Durations of the calls of ${state.label}`);
    const isSum = state.calls === undefined;
    const instead = isSum ? "Choose a state to see its calls." : "No call has ended.";
    setChildren($("#latency-plot"), state.bars ? plot(state) : [text(200, 105, "middle", instead)]);
    const ofCall = state.bars ? ["min", "p50", "p90", "p99", "max"] : [];
    setTerms($("#latency-figures"), isSum ? [] : [
      ["calls", atLeast(state) + count(state.calls)],
      ...(state.rates ? [["rate", state.rates]] : []),
      ...ofCall.map((key) => [key, marked(duration(state[key]), state.totalError)]),
      ...(state.selfError === undefined || state.caveat ? [] : [
        ["total", estimate(state.total, state.totalError)],
        ["self", estimate(state.self, state.selfError)],
      ]),
    ]);
  }

  const hidden = [...states.values()].filter((state) => !state.shown);
  const option = (state) => el("option", { value: state.id, hidden: state.shown ? undefined : "" }, shortName(state.label, 80));
  setChildren($("#latency-state"), [...shownStates, ...hidden].map(option));
  $("#latency-state").addEventListener("change", ({ target }) => choose({ state: states.get(Number(target.value)) }));
  onChoice(draw);
}
