// One leak shows in a process, in its workload and in the device. This makes it one cause.
import type { LeakSite } from '../../model/client.ts';
import { EXPLAINS, type Growth } from '../../model/growth.ts';
import type { Owner } from '../../model/owner.ts';
import type { Holder, Holders } from '../holders/holders.ts';
import type { Series } from '../series/series.ts';

/** A process stands for all that grow beside it only with this share of their growth. */
const DWARFS = 0.9;
/** A worker takes its memory at once. Only what a process adds after this is a load in progress. */
const ARRIVAL_SECONDS = 60;
/** Processes that start this close together are one load. Workers that pile up come one after another. */
const TOGETHER_SECONDS = 120;
/** The owner that gained most is named for a device's growth if it has this share. */
const SUSPECT = 1 / 3;

export interface LeakCause {
  growth: Growth;
  owner?: Owner;
  /** Set where one process does the growing. */
  process?: Holder['process'];
  /** Each of the owner's processes that leaks by itself, fastest first. */
  parts?: LeakCause[];
  /** Seen in allocated bytes only: the driver's figure does not show it yet. */
  isInside?: boolean;
  /** The allocator is level, so the growth is a library's own. */
  isOutside?: boolean;
  /** What a leak inside can still take from its allocator. */
  cacheBytes?: number;
  /** The process's own limit, and what is left of it. */
  limit?: { bytes: number; roomBytes: number };
  /** The same for the whole owner. */
  share?: LeakCause['limit'];
  /** A policy says that its growth is no leak. It raises no alert, but still takes its neighbours' room. */
  isExpected?: boolean;
  /** Its process counts steps, so it may have been called within a minute. */
  hasSteps?: boolean;
  /** With `limitBytes` where its own limit runs out before the device. */
  forecast?: { seconds: number; limitBytes?: number };
  /** The driver does not list the process, so no forecast may rest on it. */
  isOnlyClaimed?: boolean;
  /** The scope that keeps the memory, by the Python client. */
  scope?: string;
  /** The lines that it found. */
  leaks?: LeakSite[];
}

/** A new process that loads its model makes a ramp in its workload and device, which are not new. */
function isLoading(growth: Growth, processes: Holder[], now: number): boolean {
  const loads = processes.flatMap(({ series }) => {
    const from = Math.max(growth.since, series.activeSince + ARRIVAL_SECONDS);
    if (from >= series.warmUntil) return [];
    return [{ start: series.activeSince, bytes: series.gainBetween(from, Math.min(now, series.warmUntil)) }];
  });
  const loadedWith = (start: number): number =>
    loads.reduce((sum, load) => sum + (Math.abs(load.start - start) <= TOGETHER_SECONDS ? load.bytes : 0), 0);
  return loads.some(({ start }) => loadedWith(start) >= EXPLAINS * growth.grewBytes);
}

/** Each owner is judged for its own climb. Many that start one after another fill a device too. */
function isFilledByOwners({ isWarmingUp, grewBytes }: Growth, workloads: Holder[]): boolean {
  const heldBytes = workloads.reduce((sum, { usedBytes = 0 }) => sum + usedBytes, 0);
  return isWarmingUp === true && heldBytes >= EXPLAINS * grewBytes;
}

/** Growth that a short warm-up lets be called within seconds does not show in the minutes yet. */
const stepFor = ({ since }: Growth, now: number): 1 | 60 => (now - since < 120 ? 1 : 60);

/** An owner whose policy gives it longer than the device has is still loading, and its neighbours have their own series. */
function isSlowLoad(growth: Growth, device: Series, workloads: Holder[]): boolean {
  const step = stepFor(growth, device.lastTime);
  const loadedBytes = workloads
    .filter(({ series }) => series.warmupSeconds > device.warmupSeconds && series.warmUntil > growth.since)
    .map(({ series }) => series.gainBetween(growth.since, Math.min(device.lastTime, series.warmUntil), step))
    .reduce((sum, bytes) => sum + bytes, 0);
  // Well under the share for which it would be named.
  return loadedBytes > 0 && loadedBytes >= (SUSPECT / 2) * growth.grewBytes;
}

/** `share` leaves out what its neighbours gained, which is not its doing. */
function mainGainer(growth: Growth, workloads: Holder[], now: number): { owner?: Owner; share?: number } {
  const [most, ...others] = workloads
    .map(({ owner, series }) => ({
      owner,
      bytes: series.gainBetween(growth.since, now, stepFor(growth, now)),
    }))
    .sort((a, b) => b.bytes - a.bytes);
  if (!most || most.bytes < SUSPECT * growth.grewBytes) return {};
  const allBytes = others.reduce((sum, { bytes }) => sum + Math.max(0, bytes), most.bytes);
  return { owner: most.owner, share: most.bytes / allBytes };
}

/** A device's pace is that of its past, and is not its present one once a process that made it has ended. */
export function hasLostGrower(growth: Growth, { processes }: Holders): boolean {
  return [...processes.ended.values()].some(({ series }) => {
    const { lastTime } = series;
    const bytes =
      lastTime > growth.since && series.gainBetween(growth.since, lastTime, stepFor(growth, lastTime));
    return bytes !== false && bytes >= (1 - DWARFS) * growth.grewBytes;
  });
}

export function fastest(causes: LeakCause[]): LeakCause[] {
  return causes.sort((a, b) => b.growth.bytesPerSecond - a.growth.bytesPerSecond);
}

/** The process that stands for all that grow, if one does. They come fastest first. */
export function soleGrower(growing: LeakCause[]): Holder['process'] {
  const [worst] = growing;
  return worst && worst.growth.bytesPerSecond >= DWARFS * totalRate(growing) ? worst.process : undefined;
}

/** A sum may be called before its process is. One that came during the growth is a worker of a pile. */
function soleGainer({ since, grewBytes }: Growth, members: Holder[]): Holder['process'] {
  const gainers = members.filter(
    ({ series }) =>
      series.activeSince <= since && series.gainBetween(since, series.lastTime) >= DWARFS * grewBytes,
  );
  return gainers.length === 1 ? gainers[0]?.process : undefined;
}

/** The growth of one owner: of its sum, or else of its processes. */
function ownerCause(
  workload: Holder | undefined,
  members: Holder[],
  isLoad: (growth: Growth) => boolean,
): LeakCause | undefined {
  const growing = fastest(
    members.flatMap(({ series: { growth }, owner, process }) => (growth ? [{ growth, owner, process }] : [])),
  );
  const [worst] = growing;
  const own = workload?.series.growth;
  const summed = worst && totalGrowth(growing);
  const growth = own && !isLoad(own) && !(own.isWarmingUp && summed) ? own : summed;
  const owner = workload?.owner ?? worst?.owner;
  if (!growth) return undefined;
  if (!worst) return { growth, owner, process: soleGainer(growth, members), parts: [] };
  const process = explains([worst], growth) ? soleGrower(growing) : undefined;
  return { growth, owner, process, parts: growing };
}

export function explains(parts: LeakCause[], whole: Growth): boolean {
  return totalRate(parts) >= EXPLAINS * whole.bytesPerSecond;
}

export class LeakCauses {
  /** Fastest first, one per owner, and at most one with no owner. */
  causes: LeakCause[] = [];
  /** Whom the device's present growth was put down to. Settled once, so that one leak is one firing. */
  private deviceBlame: { owner?: Owner; share?: number; isExplained: boolean } | undefined;

  update(device: Series, { processes, workloads }: Holders, now: number): void {
    const isLeaking = ({ series }: Holder): boolean => series.growth !== undefined;
    if (!device.growth && !workloads.live.some(isLeaking) && !processes.live.some(isLeaking)) {
      this.deviceBlame = undefined;
      this.causes = [];
      return;
    }
    const suspects = new Set<string>();
    for (const { live } of [workloads, processes]) {
      for (const { series, owner } of live) if (series.growth) suspects.add(owner.name);
    }
    // A load that fails halfway has still been a load.
    const everyProcess = (): Holder[] => [...processes.live, ...processes.ended.values()];
    const causes = [...suspects].flatMap((name) => {
      const isOwn = ({ owner }: Holder): boolean => owner.name === name;
      const isLoad = (growth: Growth): boolean => isLoading(growth, everyProcess().filter(isOwn), now);
      return ownerCause(workloads.live.find(isOwn), processes.live.filter(isOwn), isLoad) ?? [];
    });

    const { growth } = device;
    const blamed = this.deviceBlame?.owner;
    // An owner that has been named stays named until its own series takes over.
    const isExplained = blamed
      ? causes.some(({ owner }) => owner?.name === blamed.name) ||
        !workloads.live.some(({ key }) => key === blamed.name)
      : growth &&
        (totalRate(causes) >= (1 - EXPLAINS) * growth.bytesPerSecond ||
          isFilledByOwners(growth, workloads.live));
    if (!growth) this.deviceBlame = undefined;
    else if (isExplained || (!this.deviceBlame?.isExplained && isSlowLoad(growth, device, workloads.live)))
      this.deviceBlame = { isExplained: true };
    else if (!this.deviceBlame && !isLoading(growth, everyProcess(), now))
      this.deviceBlame = { ...mainGainer(growth, workloads.live, now), isExplained: false };
    if (growth && this.deviceBlame?.isExplained === false) {
      const { owner, share = 1 } = this.deviceBlame;
      const unexplained = Math.max(0, growth.bytesPerSecond - totalRate(causes));
      const bytesPerSecond = Math.min(unexplained, share * growth.bytesPerSecond);
      const grewBytes = Math.round(share * growth.grewBytes);
      if (!causes.some((cause) => cause.owner?.name === owner?.name))
        causes.push({ growth: { ...growth, bytesPerSecond, grewBytes }, owner });
    }
    this.causes = fastest(causes);
  }
}

/** Of one or more causes, fastest first. */
function totalGrowth(causes: LeakCause[]): Growth {
  const all = causes.map(({ growth }) => growth);
  return {
    ...all[0],
    bytesPerSecond: totalRate(causes),
    since: Math.min(...all.map(({ since }) => since)),
    grewBytes: all.reduce((sum, { grewBytes }) => sum + grewBytes, 0),
    isWarmingUp: all.every(({ isWarmingUp }) => isWarmingUp) || undefined,
  };
}

export function totalRate(causes: LeakCause[]): number {
  return causes.reduce((sum, { growth }) => sum + growth.bytesPerSecond, 0);
}
