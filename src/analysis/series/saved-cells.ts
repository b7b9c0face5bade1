// A history's cells as text. Most series are level for hours, and written out in full they would make a save cost as much
// CPU as ten seconds of sampling.

/** Begins triples of 32 bits: a count of equal buckets, their low and their high. Other text has every cell. */
const RUNS = 'runs:';

/** So many cells are compared in one native call: one by one, they are slow without the optimiser. */
const BLOCK = 64;

const bytesOf = ({ buffer, byteOffset, byteLength }: Int32Array): Buffer =>
  Buffer.from(buffer, byteOffset, byteLength);

/** Whether each bucket of the block at that cell equals the one before it. */
const repeatsBefore = (bytes: Buffer, at: number): boolean =>
  bytes.compare(bytes, 4 * at, 4 * (at + BLOCK), 4 * (at - 2), 4 * (at - 2 + BLOCK)) === 0;

/** As integers, so that an empty bucket's NaN equals the next. */
const bitsOf = (cells: Float32Array): Int32Array =>
  new Int32Array(cells.buffer, cells.byteOffset, cells.length);

export function saveCells(cells: Float32Array): string {
  const bits = bitsOf(cells);
  const bytes = bytesOf(bits);
  const { length } = bits;
  const runs: number[] = [];
  for (let from = 0, to = 0; from < length; from = to) {
    const low = bits[from]!;
    const high = bits[from + 1]!;
    to += 2;
    while (bits[to + BLOCK - 2] === low && repeatsBefore(bytes, to)) to += BLOCK;
    while (bits[to] === low && bits[to + 1] === high) to += 2;
    if (runs.push((to - from) / 2, low, high) > length / 2) return bytes.toString('base64');
  }
  return RUNS + bytesOf(Int32Array.from(runs)).toString('base64');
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
