// A climb that ends by filling the device. Until that end, nothing tells it from a model that loads.
import { MiB } from '../../model/format.ts';
import type { Growth } from '../../model/growth.ts';
import { TIERS, type History } from '../series/history.ts';
import { LEAST_GAIN_BYTES } from './points.ts';

/** With this share left a device is full. Servers that take it by design leave 5% or more. */
const FULL = 0.02;
/** So it is with this share, if the climb's next rise does not fit, or the rest may be the driver's own. */
export const NEARLY_FULL = 0.04;
/** A log's total includes the driver's reserve, which on a small card is more than `FULL`. */
const RESERVE_BYTES = 768 * MiB;
const LEAST_SHARE = 0.1;
/** A quicker climb is a model that loads from a local disk. */
const LEAST_SECONDS = 90;
const MOST_SECONDS = 30 * 60;
const LEAST_RISES = 4;
/** No tenth of the time makes more than this share of the gain. */
const BURST = 0.4;
/** A rise of this many usual ones is a pool, taken after the weights have loaded. */
const POOL = 2.5;

/** The whole device's, whoever holds the rest. */
export interface Headroom {
  freeBytes: number;
  capacityBytes: number;
}

interface Moment {
  time: number;
  low: number;
  high: number;
}

/** A new high, by `bytes`, so many `seconds` after the last. */
interface Peak {
  time: number;
  bytes: number;
  seconds: number;
}

/** By the second as far as that is kept, and by the minute before. */
function momentsOf(history: History, from: number, now: number): Moment[] {
  const border = Math.ceil((now - TIERS[0].length + 1) / 60) * 60;
  const spans = [history.read(60, from, border - 1), history.read(1, Math.max(from, border), now)];
  return spans.flatMap(({ start, step, low, high }) =>
    [...high].flatMap((bytes, index) =>
      Number.isNaN(bytes) ? [] : { time: start + index * step, low: low[index] ?? bytes, high: bytes },
    ),
  );
}

/** Newest first. A return to a level that it has held is none. */
function peaksOf(moments: Moment[]): Peak[] {
  const peaks: Peak[] = [];
  let [top] = moments;
  for (const moment of moments) {
    if (!top || moment.high <= top.high) continue;
    peaks.push({ time: moment.time, bytes: moment.high - top.high, seconds: moment.time - top.time });
    top = moment;
  }
  return peaks.reverse();
}

const total = (peaks: Peak[], key: 'bytes' | 'seconds'): number =>
  peaks.reduce((sum, peak) => sum + peak[key], 0);
const most = (peaks: Peak[], key: 'bytes' | 'seconds'): number => Math.max(...peaks.map((peak) => peak[key]));

function largestBurst(peaks: Peak[], seconds: number): number {
  let [largest, sum, first] = [0, 0, 0];
  for (const { time, bytes } of peaks) {
    while ((peaks[first]?.time ?? time) - time > seconds) sum -= peaks[first++]?.bytes ?? 0;
    largest = Math.max(largest, (sum += bytes));
  }
  return largest;
}

/** The fewest of the latest peaks that make a long and even climb. */
function shortestClimb(peaks: Peak[], leastBytes: number): Peak[] | undefined {
  for (let count = LEAST_RISES; count <= peaks.length; count += Math.ceil(count / 16)) {
    const climb = peaks.slice(0, count);
    const [bytes, seconds] = [total(climb, 'bytes'), total(climb, 'seconds')];
    if (bytes >= leastBytes && seconds >= LEAST_SECONDS && largestBurst(climb, seconds / 10) <= BURST * bytes)
      return climb;
  }
  return undefined;
}

/** Half of the gain came in rises of up to this size. */
function usualRise(peaks: Peak[]): number {
  let rest = total(peaks, 'bytes') / 2;
  return peaks.toSorted((a, b) => a.bytes - b.bytes).find(({ bytes }) => (rest -= bytes) <= 0)?.bytes ?? 0;
}

/** A cache that settles gains under half as much late as early. */
function isSettling(climb: Peak[], now: number): boolean {
  const middle = now - total(climb, 'seconds') / 2;
  const late = climb.filter(({ time }) => time > middle);
  return total(late, 'bytes') < total(climb, 'bytes') / 3;
}

/** The growth since `from`, if its peaks have just filled the device and its floor came with them. */
export function filling(
  history: History,
  from: number,
  now: number,
  { freeBytes, capacityBytes }: Headroom,
): Growth | undefined {
  const moments = momentsOf(history, from, now);
  const peaks = peaksOf(moments).filter(({ time }) => now - time < MOST_SECONDS);
  const [latest] = peaks;
  const climb = shortestClimb(peaks, Math.max(LEAST_GAIN_BYTES, LEAST_SHARE * capacityBytes));
  if (!latest || !climb || now - latest.time > 1) return undefined;
  const usual = usualRise(climb);
  const isFull = freeBytes <= Math.max(FULL * capacityBytes, RESERVE_BYTES, usual);
  if (!isFull || most(climb, 'bytes') > POOL * usual || isSettling(climb, now)) return undefined;

  // It began where the rises were last of another kind.
  const [mostBytes, mostSeconds] = [2 * most(climb, 'bytes'), 2 * Math.max(60, most(climb, 'seconds'))];
  const pace = total(climb, 'bytes') / total(climb, 'seconds');
  for (const peak of peaks.slice(climb.length)) {
    if (peak.bytes > Math.max(mostBytes, 2 * pace * peak.seconds) || peak.seconds > mostSeconds) break;
    climb.push(peak);
  }
  // The wait for its first rise may have been a long plateau.
  const [first = latest] = climb.slice(-1);
  const since = first.time - Math.min(first.seconds, most(climb.slice(0, -1), 'seconds'));
  const [grewBytes, seconds] = [total(climb, 'bytes'), latest.time - since];
  const floor = (start: number): number =>
    Math.min(
      ...moments.filter(({ time }) => time >= start && time <= start + seconds / 4).map(({ low }) => low),
    );
  const isKept = floor(latest.time - seconds / 4) - floor(since) >= grewBytes / 3;
  return isKept && seconds >= LEAST_SECONDS
    ? { bytesPerSecond: grewBytes / seconds, since, grewBytes, isWarmingUp: true }
    : undefined;
}
