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
  /** Its thread time, in nanoseconds. */
  width: number;
}

interface Finding {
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
  sites: (Place & { calls: number })[];
  listings: Listing[];
}
