// The last ten minutes of every device and process, for sparklines. A daemon's history has only the largest.
import { deviceKey, type DeviceRef } from '../../../model/device.ts';
import { formatBytes } from '../../../model/format.ts';
import type { Snapshot } from '../../../model/snapshot.ts';
import type { DeviceTimeline } from '../../../model/timeline.ts';

export const TREND_SECONDS = 600;
const STEP_SECONDS = 10;
const STEPS = TREND_SECONDS / STEP_SECONDS;
const AXIS_WIDTH = 10;
const BARS = '▁▂▃▄▅▆▇█';
/** A change under this share of the size must not fill the height, or noise would look like a leak. */
const MIN_SPAN = 0.1;

/** The highest sample of each step, up to and including `lastStep`. NaN where there was none. */
interface Trend {
  lastStep: number;
  highs: number[];
}
export type Trends = ReadonlyMap<string, Trend>;

export const trendKey = (device: DeviceRef, pid?: number): string => `${deviceKey(device)} ${pid ?? ''}`;

function extended(trend: Trend | undefined, time: number, bytes?: number): Trend {
  const lastStep = Math.floor(time / STEP_SECONDS);
  const elapsed = trend ? lastStep - trend.lastStep : STEPS;
  const isContinued = trend && elapsed >= 0 && elapsed < STEPS;
  const kept = isContinued ? trend.highs.slice(elapsed) : [];
  const highs = kept.concat(Array<number>(STEPS - kept.length).fill(NaN));
  if (bytes !== undefined) highs[STEPS - 1] = Math.max(bytes, highs[STEPS - 1] || 0);
  return { lastStep, highs };
}

export function trendsFromHistory(devices: DeviceTimeline[]): Trends {
  const trends = new Map<string, Trend>();
  for (const device of devices) {
    const live = device.processes.filter(({ ended }) => !ended);
    for (const { pid, highBytes } of [{ pid: undefined, highBytes: device.highBytes }, ...live]) {
      const key = trendKey(device, pid);
      highBytes.forEach((bytes, index) => {
        const time = device.start + index * device.stepSeconds;
        if (bytes !== null) trends.set(key, extended(trends.get(key), time, bytes));
      });
    }
  }
  return trends;
}

/** A process that left is forgotten, so that its pid starts afresh. A device that goes unread gets a gap. */
export function withSnapshot(trends: Trends, { devices, time }: Snapshot): Trends {
  const next = new Map<string, Trend>();
  const read = devices.filter(({ usedBytes }) => usedBytes !== undefined).map((device) => trendKey(device));
  for (const [key, trend] of trends)
    if (!read.some((prefix) => key.startsWith(prefix)) && trend.highs.some(Number.isFinite))
      next.set(key, extended(trend, time));
  for (const device of devices)
    for (const { pid, usedBytes } of [{ pid: undefined, usedBytes: device.usedBytes }, ...device.processes]) {
      const key = trendKey(device, pid);
      if (usedBytes !== undefined) next.set(key, extended(trends.get(key), time, usedBytes));
    }
  return next;
}

/** The highest sample under each cell, or -Infinity. */
function resampled(trend: Trend | undefined, width: number): number[] {
  return Array.from({ length: width }, (_, cell) => {
    const from = Math.floor((cell * STEPS) / width);
    const highs = trend?.highs.slice(from, Math.max(from + 1, Math.floor(((cell + 1) * STEPS) / width)));
    return Math.max(...(highs ?? []).filter(Number.isFinite));
  });
}

/** From the trend's lowest to its highest, and blank where there was no sample. */
export function sparkline(trend: Trend | undefined, width: number): string {
  const cells = resampled(trend, width);
  const known = cells.filter(Number.isFinite);
  const low = Math.min(...known);
  const span = Math.max(Math.max(...known) - low, low * MIN_SPAN, 1);
  return cells.map((bytes) => BARS[Math.round(((bytes - low) / span) * (BARS.length - 1))] ?? ' ').join('');
}

/** From zero to the trend's highest. The last of its `height` lines is the time axis. */
export function trendChart(
  trend: Trend | undefined,
  width: number,
  height: number,
  paint: (bars: string) => string,
): string[] {
  const cells = resampled(trend, width - AXIS_WIDTH - 1);
  const high = Math.max(...cells);
  if (high <= 0) return [];
  const rows = height - 1;
  const lines = Array.from({ length: rows }, (_, row) => {
    const eighths = cells.map((bytes) =>
      Math.round(((bytes / high) * rows - (rows - 1 - row)) * BARS.length),
    );
    const bars = eighths.map((count) => BARS[Math.min(count, BARS.length) - 1] ?? ' ').join('');
    return `${(row === 0 ? `${formatBytes(high)} ` : '').padStart(AXIS_WIDTH)}│${paint(bars)}`;
  });
  return [...lines, `${'0 '.padStart(AXIS_WIDTH)}└ -10m ${' now'.padStart(cells.length - 6, '─')}`];
}
