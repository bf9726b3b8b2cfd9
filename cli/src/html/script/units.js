// Numbers, written as the terminal's reports write them.

const threeDigits = (value, unit) => `${value.toFixed(value < 9.995 ? 2 : value < 99.95 ? 1 : 0)} ${unit}`;

/** Each unit's upper limit, size and name. */
const TIME_UNITS = [
  [999.5e3, 1e3, "µs"],
  [999.5e6, 1e6, "ms"],
  [120e9, 1e9, "s"],
  [7200e9, 60e9, "min"],
  [360000e9, 3600e9, "h"],
  [Infinity, 86400e9, "d"],
];

function duration(ns) {
  if (ns < 999.5) return `${Math.round(ns)} ns`;
  const [, size, unit] = TIME_UNITS.find(([limit]) => ns < limit);
  return threeDigits(ns / size, unit);
}

const BYTE_UNITS = ["kB", "MB", "GB", "TB", "PB", "EB"];

function bytes(value) {
  if (value < 1000) return `${value} B`;
  const at = BYTE_UNITS.findIndex((_, power) => value < 999.5 * 1000 ** (power + 1));
  return threeDigits(value / 1000 ** (at + 1), BYTE_UNITS[at]);
}

const count = new Intl.NumberFormat("en-US").format;
const counted = (number, noun) => `${count(number)} ${noun}${number === 1 ? "" : "s"}`;
const percent = (fraction) => `${(fraction * 100).toFixed(1)}%`;
const clamp = (value, low, high) => Math.max(low, Math.min(high, value));

/** `error` is undefined where a figure is exact. */
const marked = (text, error) => (error === undefined ? text : `~${text}`);
const estimate = (ns, error) => (error === undefined ? duration(ns) : `~${duration(ns)} ±${duration(error)}`);

/**
 * A sum of times, as `plain` writes it unless the state was stopped or is too short to measure.
 * @param {{caveat?: string}} figures A state or a path.
 * @param {string} text The sum without a mark.
 * @param {string} plain
 * @returns {string}
 */
const withCaveat = ({ caveat }, text, plain) => (caveat ? caveat + text : plain);

/**
 * A stopped state had more calls than were counted, and a path lacks those that were only counted.
 * @param {{stopped?: boolean, lacksCalls?: boolean}} figures A state or a path.
 * @returns {string}
 */
const atLeast = ({ stopped, lacksCalls }) => (stopped || lacksCalls ? "≥" : "");

/**
 * @param {{caveat?: string, stopped?: boolean}} figures A state or a path.
 * @returns {string | undefined} What the mark of its times means, if they have one.
 */
const caveatOf = ({ caveat, stopped }) => caveat && (stopped ? "stopped by the budget" : caveat === "?" ? "too short to measure" : "without the calls that were only counted");

const UNIT_SIZES = new Map([
  ...TIME_UNITS.map(([, size, unit]) => [unit, size]),
  ...BYTE_UNITS.map((unit, power) => [unit, 1000 ** (power + 1)]),
]);

/**
 * A declared metric may have any unit, as in "1.25 GFLOP/s".
 * @param {string | undefined} unit
 * @returns {number} What the unit's first letter multiplies by.
 */
const prefixSize = (unit) => (unit ? 1000 ** ("kMGTPEZY".indexOf(unit[0]) + 1) : 1);

/** The number that a table's cell starts with, or that follows its rank, in its smallest unit, or NaN. */
function magnitude(text) {
  const [, number, unit] = /^(?:rank \d+: )?[~±?≥]?([+-]?\d[\d,.]*) ?(\S*)/.exec(text) ?? [];
  return Number(number?.replaceAll(",", "")) * (UNIT_SIZES.get(unit) ?? prefixSize(unit));
}
