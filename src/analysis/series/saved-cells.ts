// A history's cells as text. Most series are level for hours, and written out in full they made a save cost as much
// CPU as ten seconds of sampling.

/** Begins triples of 32 bits: a count of equal buckets, their low and their high. Other text has every cell. */
const RUNS = 'runs:';

const toBase64 = ({ buffer, byteOffset, byteLength }: Int32Array): string =>
  Buffer.from(buffer, byteOffset, byteLength).toString('base64');

/** As integers, so that an empty bucket's NaN equals the next. */
const bitsOf = (cells: Float32Array): Int32Array =>
  new Int32Array(cells.buffer, cells.byteOffset, cells.length);

export function saveCells(cells: Float32Array): string {
  const bits = bitsOf(cells);
  const { length } = bits;
  const runs: number[] = [];
  for (let from = 0, to = 0; from < length; from = to) {
    const low = bits[from]!;
    const high = bits[from + 1]!;
    do to += 2;
    while (to < length && bits[to] === low && bits[to + 1] === high);
    if (runs.push((to - from) / 2, low, high) > length / 2) return toBase64(bits);
  }
  return RUNS + toBase64(Int32Array.from(runs));
}

export function restoreCells(text: string, cells: Float32Array): void {
  const bits = bitsOf(cells);
  const hasRuns = text.startsWith(RUNS);
  const { buffer } = new Uint8Array(Buffer.from(text.slice(hasRuns ? RUNS.length : 0), 'base64'));
  const saved = new Int32Array(buffer, 0, buffer.byteLength >> 2);
  const counts = hasRuns ? saved.filter((_, at) => at % 3 === 0) : undefined;
  const isWhole = counts
    ? buffer.byteLength === 12 * counts.length &&
      counts.reduce((sum, count) => sum + (count > 0 ? 2 * count : NaN), 0) === bits.length
    : buffer.byteLength === bits.byteLength;
  if (!isWhole) throw new Error('a series has the wrong size');
  if (!counts) return bits.set(saved);
  let to = 0;
  counts.forEach((count, run) => {
    for (let left = count; left > 0; left--) {
      bits[to++] = saved[3 * run + 1]!;
      bits[to++] = saved[3 * run + 2]!;
    }
  });
}
