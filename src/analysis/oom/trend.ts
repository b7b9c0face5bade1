// What a process's memory did before an OOM. It has ended in one, so this asks for less than a leak alert does.
import type { Evidence } from '../../model/evidence.ts';
import { MiB } from '../../model/format.ts';
import type { Growth } from '../../model/growth.ts';
import type { FloorPoint } from '../../model/saved-state.ts';
import { findFloorRise } from '../leak/floor-rise.ts';

/** One step of a history. */
export interface Cell {
  time: number;
  lowBytes: number;
  highBytes: number;
}

/** A smaller part of what it held explains no OOM. The driver's figure also has the cache's ups and downs. */
const MATERIAL_SHARE = { floor: 0.02, driver: 0.05 };
/** Fewer points than findFloorRise() needs are a rise only if all of them are. */
const FEW = { least: 4, most: 5 };
/** A process lives on for a moment after its OOM, and its last allocations are the failing step's. */
const DYING_SECONDS = 5;
/** No model takes longer to load. */
const LOAD_SECONDS = 10 * 60;
/** In a job that is older, a shorter rise may be the one large step that failed. */
const ONE_STEP = { seconds: 15, afterSeconds: 60 };
export const JUST_BEFORE_SECONDS = 120;

export function risingBy(growth: Growth, now: number): Evidence {
  const { grewBytes, bytesPerSecond, bytesPerStep, since, until = now } = growth;
  return {
    trend: 'rising',
    grewBytes: Math.round(grewBytes),
    grewSeconds: until - since,
    growthBytesPerSecond: bytesPerSecond,
    bytesPerStep,
  };
}

function risesEvenly(points: FloorPoint[]): boolean {
  const changes = points.slice(1).map(({ bytes }, at) => bytes - (points[at]?.bytes ?? NaN));
  const mean = changes.reduce((sum, change) => sum + change, 0) / changes.length;
  return mean > MiB && changes.every((change) => change >= mean / 4 && change <= 2 * mean);
}

/** The longest rise that lasts until the last point. */
function riseOf(points: FloorPoint[], leastShare: number): Evidence | undefined {
  let start: FloorPoint | undefined;
  if (points.length >= FEW.least && points.length <= FEW.most && risesEvenly(points)) start = points[0];
  for (let count = points.length; !start && count > FEW.most; count = Math.floor(0.9 * count))
    start = findFloorRise(points.slice(-count));
  const last = points.at(-1);
  if (!start || !last || last.bytes - start.bytes < leastShare * last.bytes) return undefined;
  const grewBytes = last.bytes - start.bytes;
  const bytesPerSecond = grewBytes / Math.max(0.001, last.time - start.time);
  const bytesPerStep = last.steps > start.steps ? grewBytes / (last.steps - start.steps) : undefined;
  return risingBy({ grewBytes, bytesPerSecond, bytesPerStep, since: start.time }, last.time);
}

/** Whether the last quarter of the values lies no higher than what came before. */
function endsLevel(values: number[]): boolean {
  const cut = Math.floor(0.75 * values.length);
  return Math.max(...values.slice(cut)) <= (1 + MATERIAL_SHARE.driver) * Math.max(...values.slice(0, cut));
}

/** From the floor between steps. With too few steps it says nothing. */
export function floorTrend(points: FloorPoint[]): Evidence | undefined {
  const rise = riseOf(points, MATERIAL_SHARE.floor);
  if (rise || points.length < FEW.least) return rise;
  return { trend: endsLevel(points.map(({ bytes }) => bytes)) ? 'level' : 'unclear' };
}

/** Up to when it first reached the peak that it died with, if that was near the end. */
function untilPeak(cells: Cell[]): Cell[] {
  const end = cells.at(-1)?.time ?? 0;
  const from = end - Math.max(DYING_SECONDS, (end - (cells[0]?.time ?? 0)) / 10);
  const peakBytes = Math.max(...cells.map(({ highBytes }) => highBytes));
  const at = cells.findIndex(({ highBytes }) => highBytes > peakBytes - MiB);
  return (cells[at]?.time ?? -Infinity) >= from ? cells.slice(0, at + 1) : cells;
}

/** From the driver's figure, at each resolution, the coarsest first. */
export function driverTrend(histories: Cell[][], isClimbing = false): Evidence {
  const bornAt = histories[0]?.[0]?.time ?? 0;
  const rises = histories.flatMap((history) => {
    const cells = untilPeak(history);
    const points = cells.map(({ time, lowBytes }, steps) => ({ time, steps, bytes: lowBytes }));
    const rise = riseOf(points, MATERIAL_SHARE.driver);
    const end = cells.at(-1)?.time ?? 0;
    return rise
      ? { ...rise, bytesPerStep: undefined, mayBeLoad: end - bornAt < LOAD_SECONDS || undefined }
      : [];
  });
  const [rise] = rises.sort((a, b) => (b.grewBytes ?? 0) - (a.grewBytes ?? 0));
  const age = (histories.at(-1)?.at(-1)?.time ?? 0) - (histories.at(-1)?.[0]?.time ?? 0);
  const mayBeOneStep =
    (rise?.grewSeconds ?? 0) < ONE_STEP.seconds && age > ONE_STEP.seconds + ONE_STEP.afterSeconds;
  if (rise && !mayBeOneStep) return rise;
  if (rise || isClimbing) return { trend: 'unclear' };
  const finest = histories.findLast(({ length }) => length > 0) ?? [];
  const living = finest.filter(({ time }) => time <= (finest.at(-1)?.time ?? 0) - DYING_SECONDS);
  if (living.length < FEW.least) return {};
  return { trend: endsLevel(living.map(({ highBytes }) => highBytes)) ? 'level' : 'unclear' };
}

/** What a process holds beyond all that it held until just before. `cells` are its finest. */
export function justTaken(cells: Cell[], usedBytes: number, now: number): number {
  const earlier = cells.filter(({ time }) => time < now - JUST_BEFORE_SECONDS);
  const highs = earlier.map(({ highBytes }) => highBytes);
  return Math.max(0, usedBytes - Math.max(cells[0]?.lowBytes ?? usedBytes, ...highs));
}
