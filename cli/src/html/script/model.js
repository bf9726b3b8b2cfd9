// The run's data, linked up, and the state that the reader has chosen.

const data = JSON.parse($("#data").textContent);
const run = data.run;
const states = new Map(data.states.map((state) => [state.id, state]));
const shownStates = data.states.filter((state) => state.shown).sort((a, b) => b.self - a.self);
const shareOf = (ns) => (run.threadTime > 0 ? ns / run.threadTime : 0);

/** Stands above the outermost paths. */
const root = { depth: -1, width: run.threadTime, children: [] };

/** The time that recording took. It is drawn like an outermost path. */
const overhead = { label: "(overhead)", depth: 0, width: run.overheadApart, parent: root, children: [] };

{
  // Paths come depth first, so a path's parent is the latest one of the depth above.
  const latest = [root];
  data.paths.forEach((path, id) => {
    Object.assign(path, { id, state: states.get(path.state), parent: latest[path.depth], children: [] });
    path.parent.children.push(path);
    latest[path.depth + 1] = path;
  });
}

let chosen = shownStates[0];

function choose(state) {
  chosen = state;
  dispatchEvent(new Event("choice"));
}

/** Highlights the elements that stand for the chosen state. */
function markChosen() {
  for (const node of document.querySelectorAll("[data-state]")) {
    node.classList.toggle("chosen", Number(node.dataset.state) === chosen?.id);
  }
}
addEventListener("choice", markChosen);

const hosts = new Map(data.ranks?.map((rank, at) => [rank, data.hosts[at]]));
const unfinished = new Set(data.unfinished);

function placeOf(rank) {
  const host = hosts.get(rank) ? ` on ${hosts.get(rank)}` : "";
  return `rank ${rank}${host}${unfinished.has(rank) ? " (unfinished)" : ""}`;
}
