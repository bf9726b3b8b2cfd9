// The flame graph, outermost states on top.

{
  const ROW_HEIGHT = 24;
  /** Narrower frames could not be seen or hit; zooming in brings them back. */
  const MIN_WIDTH = 0.001;
  /** A few samples in a deep stack would otherwise make the graph very tall. */
  const MIN_SAMPLED_WIDTH = 0.005;
  const LETTER_WIDTH = 7;
  let zoomed;
  let letters;

  function inkOn(color) {
    const [red, green, blue] = channelsOf(color);
    return 0.299 * red + 0.587 * green + 0.114 * blue > 125 ? "#10141b" : "#fff";
  }

  function describe(path) {
    if (path === root) return ["All threads", duration(root.width)];
    if (path === otherThreadsPath) return [otherThreads.description, `~${duration(path.width)}`];
    if (path.owner) {
      const isOnItsOwn = isOfFunctions && path.owner === untimedPath;
      const whole = isOnItsOwn ? run.threadTime : (path.owner.self ?? path.owner.width);
      const part = `~${percent(path.width / whole)} of the ${isOnItsOwn ? "thread time" : `self time of ${path.state.label}`}`;
      if (path.samples === 0) return [path.label, `~${duration(path.width)}, ${part}`, "From the threads' CPU clocks"];
      const elsewhere = Math.max(0, 1 - path.width / Math.max(run.threadTime, path.owner.width));
      const error = (Math.max(1, 1.96 * Math.sqrt(path.samples * elsewhere)) * path.width) / path.samples;
      return [path.label, `${estimate(path.width, error)}, ${part}`, `From ${counted(path.samples, "stack sample")}`];
    }
    const share = `${percent(shareOf(path.width))} of thread time`;
    if (path === overhead) return ["Recording, which is in no state's time", `${duration(path.width)}, ${share}`];
    if (path === untimedPath) return [isOfFunctions ? "Time in the kernel, or not running" : untimed.description, `${duration(path.width)}, ${share}`];
    if (path.isShared) return [path.state.label, `~${duration(path.width)}, ~${share}`, "Stack samples divide the calls of its function among several callers."];
    const sum = (ns, error) => withCaveat(path, duration(ns), estimate(ns, error));
    return [
      path.state.label,
      `${withCaveat(path, duration(path.width), marked(duration(path.width), path.totalError))}, ${share}`,
      `${atLeast(path)}${counted(path.calls, "call")}, total ${sum(path.total, path.totalError)}`,
      `self ${sum(path.self, path.selfError)}`,
      path.rates,
      caveatOf(path),
    ];
  }

  function frame(path, left, width) {
    const state = path.owner ? undefined : path.state;
    const label = path.label ?? state?.label ?? "all threads";
    const mark = path.owner ? "~" : "";
    const onclick = () => {
      zoom(path);
      if (path.state) dispatchEvent(new Event("show-row"));
    };
    return el("button", {
      class: ["frame", path.depth < zoomed.depth && "above", path.owner && "sampled"].filter(Boolean).join(" "),
      "aria-label": mark + label,
      "aria-current": path === zoomed ? "true" : undefined,
      "data-state": state?.id,
      style: {
        left: `${100 * left}%`,
        width: `${100 * width}%`,
        top: `${(path.depth + 1) * ROW_HEIGHT}px`,
        ...(state && { background: state.color, color: inkOn(state.color) }),
      },
      onclick,
      ...tooltip.of(() => describe(path)),
    }, width * letters >= 6 ? mark + shortName(label, width * letters - 1 - mark.length) : "");
  }

  function draw() {
    zoomed = chosen.zoom;
    letters = $("#frames").clientWidth / LETTER_WIDTH;
    const frames = [];
    for (let above = zoomed.parent; above; above = above.parent) frames.unshift(frame(above, 0, 1));
    let deepest = zoomed.depth;
    const place = (path, left, width) => {
      frames.push(frame(path, left, width));
      deepest = Math.max(deepest, path.depth);
      for (const child of [...pathsBelow(path), ...(path === root ? [otherThreadsPath] : [])]) {
        const part = child.width / (zoomed.width || 1);
        if (part >= (child.owner ? MIN_SAMPLED_WIDTH : MIN_WIDTH)) place(child, left, part);
        left += part;
      }
    };
    place(zoomed, 0, 1);
    setChildren($("#frames"), frames);
    $("#frames").style.height = `${(deepest + 2) * ROW_HEIGHT}px`;
    $("#flame-reset").disabled = zoomed === root;
    markChosen();
  }

  function zoom(path) {
    tooltip.hide();
    choose({ path, zoom: path });
    $("#frames [aria-current]").focus({ preventScroll: true });
  }

  if (data.flames.length > 0) $("#flame .hint").append(" Pale frames marked ~ are functions, from stack samples.");
  $("#flame-reset").addEventListener("click", () => zoom(root));
  $("#frames").addEventListener("keydown", ({ key }) => key === "Escape" && zoom(zoomed.parent ?? root));
  addEventListener("resize", draw);
  onChoice(() => chosen.zoom !== zoomed && draw());
}
