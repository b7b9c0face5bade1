// `nvidia-smi --query-gpu=timestamp,memory.used` prints a row for each GPU, and does not say whose it is.
import type { LogInfo } from './log-info.ts';

const MISSING_ROW = "a GPU's row is missing, and the others do not say whose they are";

export interface RoundRobin {
  gpus: number;
  /** A longer pause starts a new sample. */
  pauseSeconds: number;
}

export interface UnnamedRow {
  time: number;
  /** In any one unit. */
  used: number;
  /** Its time is written with seconds. */
  hasSeconds: boolean;
}

/** One GPU's row is most like the row before. With several, it is most like the one a whole round before. */
function alternates(rows: UnnamedRow[], gpus: number): boolean {
  const distance = (lag: number): number =>
    rows
      .slice(gpus)
      .reduce((sum, { used }, at) => sum + (Math.abs(used - (rows[at + gpus - lag]?.used ?? NaN)) || 0), 0);
  return distance(gpus) < distance(1) / 2;
}

/** Looks for rows that come in bursts of one size. */
export function findRoundRobin(rows: UnnamedRow[], given: number | undefined, logInfo: LogInfo): RoundRobin {
  const times = rows.map(({ time }) => time);
  const gaps = times.slice(1).map((time, at) => Math.abs(time - (times[at] ?? 0)));
  const long = gaps.toSorted((a, b) => a - b)[Math.floor(gaps.length * 0.97)] ?? 0;
  const pauseSeconds = long / 3;
  const starts = [0, ...gaps.flatMap((gap, at) => (gap > pauseSeconds ? at + 1 : []))];
  const sizes = starts.slice(1).map((start, at) => start - (starts[at] ?? 0));
  // A GPU that falls off the bus makes all later bursts smaller.
  const fallsAt = sizes.findIndex((size) => size !== sizes[0]);
  const hasFallen = fallsAt > 2 && sizes.slice(fallsAt).every((size) => size === (sizes[0] ?? 0) - 1);
  const counted = hasFallen ? sizes.slice(0, fallsAt) : sizes;
  const usual = counted.toSorted((a, b) => a - b)[counted.length >> 1] ?? 1;
  const isRegular =
    usual > 1 &&
    counted.length > 1 &&
    counted.filter((size) => size === usual).length >= 0.9 * counted.length;
  if (given) return { gpus: given, pauseSeconds: isRegular && usual === given ? pauseSeconds : Infinity };
  // A clock that shows only seconds or minutes makes bursts of one GPU's rows too.
  const tick = rows[0]?.hasSeconds ? 1 : 60;
  const isCoarse = [1, tick].includes(long) && times.every((time) => time % long === 0);
  const whole = hasFallen ? rows.slice(0, starts[fallsAt]) : rows;
  if (!isRegular || (isCoarse && !alternates(whole, usual))) return { gpus: 1, pauseSeconds };
  logInfo.notes.add(
    `its rows come ${usual} at a time and name no GPU, so they were read as GPUs 0 to ${usual - 1}. ` +
      'Give --gpus 1 if they are one',
  );
  return { gpus: usual, pauseSeconds };
}

/** Numbers the rows of a round once it is whole. */
export class GpuNumbering {
  private round: { line: number | undefined; give: (gpu: string) => void }[] = [];
  private lastTime = NaN;
  private wasShort = false;

  constructor(
    private readonly order: RoundRobin,
    private readonly logInfo: LogInfo,
  ) {}

  add(time: number, line: number | undefined, give: (gpu: string) => void): void {
    if (this.round.length > 0 && Math.abs(time - this.lastTime) > this.order.pauseSeconds) this.close(true);
    this.lastTime = time;
    if (this.round.push({ line, give }) === this.order.gpus) this.close(false);
  }

  /** A log may be cut off within its last round. */
  end(): void {
    this.close(this.wasShort);
  }

  private close(isShort: boolean): void {
    this.wasShort = isShort;
    for (const [at, { line, give }] of this.round.splice(0).entries())
      if (isShort) this.logInfo.skip(MISSING_ROW, line);
      else give(String(at));
  }
}
