// Two healthy shapes that show the signs of a leak for a while.
import type { Points, Rise } from './points.ts';

/** Each stretch of a warm-up takes at least this much longer than the one before. */
const SLOWER = 1.1;
/** The sizes of stretch to try, as shares of the gain. */
const STRETCHES = [0.2, 0.3, 0.4, 0.6, 1, 2];

/** When the floor rose through a level for good, with a step spread over its tread. NaN if it was never under. */
function crossedAt(points: Points, from: number, bytes: number): number {
  let index = points.last;
  while (index >= from && points.bytes(index) >= bytes) index--;
  if (index < from) return NaN;
  const above = index + 1;
  while (index > from && Math.abs(points.change(index)) < points.change(above) / 20) index--;
  return points.time(index) + (bytes - points.bytes(index)) / points.slope(index, above);
}

/** A warm-up thins out: of its last three equal gains, each took longer than the one before. */
export function isThinningOut(points: Points, warm: number, { gainBytes }: Rise): boolean {
  const top = points.bytes(points.last) - gainBytes / 100;
  /** How long the last stretch of that size took, if it slows. Else NaN. */
  const slowedTo = (bytes: number): number => {
    const at = (back: number): number => crossedAt(points, warm, top - back * bytes);
    const [first, second, third] = [at(2) - at(3), at(1) - at(2), at(0) - at(1)];
    return first >= points.step && second > SLOWER * first && third > SLOWER * second ? third : NaN;
  };
  if (STRETCHES.some((share) => slowedTo(share * gainBytes) > 0)) return true;
  // A gentle slowing shows only over the whole run. It counts if the present pace continues it.
  const third = (top - points.bytes(warm)) / 3.01;
  const latest = 0.4 * gainBytes;
  const latestRate = latest / (crossedAt(points, warm, top) - crossedAt(points, warm, top - latest));
  const pace = latestRate / (third / slowedTo(third));
  return pace > 0.5 && pace < 1.3;
}

/** A slow sawtooth: the series has climbed about this high before, as gradually, and came down again. */
export function isAnotherTooth(points: Points, { from, gainBytes }: Rise): boolean {
  const span = points.last - from;
  const top = points.bytes(points.last);
  const stride = gainBytes / span;
  let [rises, start, hasReached] = [0, 0, false];
  for (let index = 1; index <= from; index++) {
    const change = points.change(index);
    if (change < -stride) {
      if (hasReached) return true;
      [rises, start] = [0, index];
    } else if (change > stride / 2 && change < gainBytes / 3 && ++rises >= 3 && index - start >= span / 2) {
      hasReached ||= points.bytes(index) >= top - gainBytes / 2;
    }
  }
  return false;
}
