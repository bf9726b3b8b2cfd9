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
    latest[path.depth + 1] = path;
  });
}

// Sampled frames hang below the path that is their `owner`. They come depth first too.
for (const flame of data.flames) {
  const owner = paths.get(flame.path);
  const latest = [owner];
  flame.frames.forEach((frame, at) => {
    const parent = latest[frame.depth - 1];
    latest[frame.depth] = Object.assign(frame, { id: `${owner.id}.${at}`, owner, parent, children: [] });
    frame.depth += owner.depth;
    (parent.sampled ??= []).push(frame);
    paths.set(frame.id, frame);
  });
}

const hosts = new Map(data.ranks?.map((rank, at) => [rank, data.hosts[at]]));
const unfinished = new Set(data.unfinished);

function placeOf(rank) {
  const host = hosts.get(rank) ? ` on ${hosts.get(rank)}` : "";
  return `rank ${rank}${host}${unfinished.has(rank) ? " (unfinished)" : ""}`;
}
