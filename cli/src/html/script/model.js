// The run's data, linked up.

const data = JSON.parse($("#data").textContent);
const run = data.run;

/** These two sums can be chosen like states, but they have no calls. */
const untimed = { id: -1, label: "(untimed)", color: "#b4bcc9", description: "The time that lies in no state." };
const outsideMpi = { id: -2, label: "(outside MPI)", description: "The time between MPI_Init and MPI_Finalize that lies in no MPI call." };

/** So can the threads that only stack samples have seen. */
const otherThreads = { id: -3, label: "(other threads)", color: "#cfc6b8", description: "The CPU time of threads that entered no state, by their stack samples. It is no part of the thread time." };
const states = new Map([untimed, outsideMpi, otherThreads, ...data.states].map((state) => [state.id, state]));
const statesByLabel = new Map([...states.values()].map((state) => [state.label, state]));
const shownStates = data.states.filter((state) => state.shown).sort((a, b) => b.self - a.self);
const shareOf = (ns) => (run.threadTime > 0 ? ns / run.threadTime : 0);

/** Stands above the outermost paths. */
const root = { depth: -1, width: run.threadTime + data.otherThreads, children: [] };

/** The time that recording took. It is drawn like an outermost path. */
const overhead = { id: "overhead", label: "(overhead)", depth: 0, width: run.overheadApart, parent: root, children: [] };

/** So is the time in no state. */
const untimedPath = { id: "untimed", label: untimed.label, state: untimed, depth: 0, width: run.untimed, parent: root, children: [] };

const otherThreadsPath = { id: "others", label: otherThreads.label, state: otherThreads, depth: 0, width: data.otherThreads, parent: root, children: [] };
/** By their ids, as the address spells them. */
const paths = new Map([...data.paths, untimedPath, overhead, otherThreadsPath].map((path) => [String(path.id), path]));

{
  // Paths come depth first, so a path's parent is the latest one of the depth above.
  const latest = [root];
  data.paths.forEach((path) => {
    Object.assign(path, { state: states.get(path.state), parent: latest[path.depth], children: [] });
    path.parent.children.push(path);
    // Rates are known for a state as a whole.
    if (path.calls === path.state.calls) path.rates = path.state.rates;
    latest[path.depth + 1] = path;
  });
}

// Sampled frames hang below the path that is their `owner`. They come depth first too.
/** Whether the tree is that of the program's own functions, with the calls of MPI and on files below them, and not of its states. */
const isOfFunctions = data.flames.some(({ frames }) => frames.some(({ made }) => made.length > 0)) || (data.paths.length === 0 && data.flames.length > 0);
/** The paths of those calls that stand below their callers instead. */
const dealtOut = new Set();
for (const flame of data.flames) {
  const owner = paths.get(flame.path);
  const latest = [isOfFunctions && owner === untimedPath ? root : owner];
  flame.frames.forEach((frame, at) => {
    const parent = latest[frame.depth - 1];
    latest[frame.depth] = Object.assign(frame, { id: `${owner.id}_${at}`, owner, state: owner.state, parent, depth: parent.depth + 1, children: [] });
    (parent.sampled ??= []).push(frame);
    paths.set(frame.id, frame);
    for (const { path, width, calls } of frame.made) {
      const whole = paths.get(String(path));
      const own = { id: `${frame.id}_${path}`, state: whole.state, parent: frame, depth: frame.depth + 1, children: [], sampled: [], isPart: true };
      const part = { ...(calls === whole.calls && whole), ...own, width, wall: width, total: width, self: width, calls, isShared: calls === null };
      frame.children.push(part);
      paths.set(part.id, part);
      dealtOut.add(whole);
    }
  });
}
for (const frame of [...paths.values()].filter((path) => path.owner)) {
  frame.sampled?.sort((a, b) => b.width - a.width);
  frame.self = Math.max(0, [...frame.children, ...(frame.sampled ?? [])].reduce((rest, inner) => rest - inner.width, frame.width));
}
root.children = root.children.filter((path) => !dealtOut.has(path));
for (const [id, path] of paths) if (dealtOut.has(path) || dealtOut.has(path.owner)) paths.delete(id);
if (isOfFunctions) {
  const sampled = [...paths.values()].filter((path) => path.owner === untimedPath);
  untimedPath.width = Math.max(0, sampled.reduce((rest, frame) => rest - frame.self, untimedPath.width));
  untimedPath.label = "(no samples)";
}

/** What stands directly below a path: its states, and the functions that samples found. */
function pathsBelow(path) {
  const inner = [...path.children, ...(path.sampled ?? [])];
  if (isOfFunctions || !path.children.length) inner.sort((a, b) => b.width - a.width);
  return path === root ? [...inner, untimedPath, overhead] : inner;
}

/** A path's label and colour. A sampled function has no colour. */
const lookOf = (path) => ({ label: path.label ?? path.state.label, color: path.owner ? undefined : path.state?.color });

/**
 * @param {string} color Such as `#6fa8ee`.
 * @returns {number[]} Its red, green and blue.
 */
const channelsOf = (color) => [1, 3, 5].map((at) => parseInt(color.slice(at, at + 2), 16));

// Colours follow from names, so two large states may have nearly the same. The smaller then gets another.
{
  const SPARE = ["#6fa8ee", "#f0906a", "#5aa876", "#b48be0", "#e8c04f", "#6cc5cc", "#ee8fb4", "#b5d86b", "#c9a28a", "#8f93e8", "#e8706f"];
  const taken = [untimed.color];
  const distance = (color) => Math.min(...taken.map((other) => Math.hypot(...channelsOf(color).map((own, at) => own - channelsOf(other)[at]))));
  for (const state of shownStates.slice(0, 10)) {
    if (!state.hasOwnColor && distance(state.color) < 60) state.color = [state.color, ...SPARE].sort((a, b) => distance(b) - distance(a))[0];
    taken.push(state.color);
  }
}

const hosts = new Map(data.ranks?.map((rank, at) => [rank, data.hosts[at]]));
const unfinished = new Set(data.unfinished);

function placeOf(rank) {
  const host = hosts.get(rank) ? ` on ${hosts.get(rank)}` : "";
  return `rank ${rank}${host}${unfinished.has(rank) ? " (unfinished)" : ""}`;
}
