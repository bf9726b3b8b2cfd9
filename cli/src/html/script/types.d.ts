// What the scripts know of the page's data. The modules in the folder above write it.

/** A state, or one of the two sums that can be chosen like one. */
interface State {
  id: number;
  label: string;
  color?: string;
  isMpi?: boolean;
}

/** A call path, or one of the frames that are drawn like one. */
interface Path {
  id?: number | string;
  state?: State;
  parent?: Path;
  /** For a sampled function, the path whose self time it is a part of. */
  owner?: Path;
  /** Its thread time, in nanoseconds. */
  width: number;
}

interface AccountRow {
  key: string;
  name: string;
  /** Its part of the run, with the bounds. */
  share: number;
  low: number;
  high: number;
}

interface Finding {
  kind: string;
  text: string;
  advice: string;
  /** Whether it makes the other figures doubtful. */
  distorts: boolean;
  ranks: number[];
  setting?: string;
  /** The label of the state that caused it. */
  state?: string;
  /** The MPI call path in which the time is lost. */
  call?: { path: number; label: string };
}

/** One row of the heat map. Each column holds the slowest of its ranks. */
interface Series {
  /** A level of 1 is so many nanoseconds. */
  unit: number;
  levels: number[];
  median: number;
  /** Which of a column's ranks is the slowest, where it has several. */
  offsets?: number[];
}

interface HeatRow {
  label: string;
  self: Series;
  total: Series;
}

/** A sampled function or a call site, with its line or else its binary. */
interface Place {
  name: string;
  at: string;
  ns: number;
}

/** The hot lines of one source file, with those around them. */
interface Listing {
  file: string;
  found: boolean;
  /** Whether the file was written after the run began. */
  isNewer: boolean;
  lines: { number: number; text: string; ns: number }[];
}

interface CodeOfState {
  label: string;
  /** The self time that the functions and sites divide up. */
  whole: number;
  functions: (Place & { error: number })[];
  /** How many functions are not listed, and their time. */
  more: number;
  moreNs: number;
  asleep: number;
  sites: (Place & { calls: number })[];
  listings: Listing[];
}

/** One state's part of a figure, in each bin. A value is null where no rank has a step or any time. */
interface Layer {
  /** Null for the sum of the smaller states. */
  label: string | null;
  values: (number | null)[];
}

/** Neighbouring ranks, with the most that any of them worked in each bin. */
interface CourseRow {
  first: number;
  last: number;
  values: (number | null)[];
  /** Which rank that was, where the row has several. */
  busiest?: number[];
}

/** The run over time. Values are for each step, or else for each nanosecond: of thread time if they are times, and otherwise of wall time. */
interface Course {
  hasSteps: boolean;
  /** Whether the bins of the set-up or of the end are left out. */
  isCut: boolean;
  /** The step or time at which each bin begins, and that at which the last ends. */
  edges: number[];
  figures: { name: string; unit: string; layers: Layer[] }[];
  map?: { rows: CourseRow[]; means: (number | null)[] };
}
