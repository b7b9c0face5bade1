import { median } from '../support/process-tree.js';

const short = (figure) => (typeof figure === 'number' ? +figure.toFixed(2) : figure);

/** A figure that is missing or NaN meets no limit. */
function verdict(isMet, what, figure, limit) {
  console.log(`${isMet ? 'met   ' : 'MISSED'} ${what}: ${short(figure)} (${limit})`);
  if (!isMet) process.exitCode = 1;
}

export const atMost = (what, figure, most) => verdict(figure <= most, what, figure, `at most ${short(most)}`);
export const atLeast = (what, figure, least) =>
  verdict(figure >= least, what, figure, `at least ${short(least)}`);

/** Tells how many there are, and the first. */
export function none(what, cases) {
  verdict(cases.length === 0, what, cases.length, cases.length === 0 ? 'none allowed' : `first: ${cases[0]}`);
}

/** Compares the medians of the second quarter and the last. In the first, caches and histories fill. */
export function flat(what, values, allowedRise) {
  const quarter = Math.floor(values.length / 4);
  const [early, late] = [values.slice(quarter, 2 * quarter), values.slice(-quarter)].map(median);
  const figures = `${short(early)}, then ${short(late)}`;
  verdict(late - early <= allowedRise, what, figures, `may rise by ${short(allowedRise)}`);
}
