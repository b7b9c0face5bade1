// A device just before an OOM: who held what, who had just taken it, and what the victim's memory had done.
import { isResident, type ClientReport } from '../../model/client.ts';
import type { Evidence } from '../../model/evidence.ts';
import { OTHER_CONTAINERS } from '../../model/owner.ts';
import type { DeviceReading, ProcessList, ProcessReading } from '../../model/reading.ts';
import type { OwnerTerms } from '../accounting/policies.ts';
import type { Share } from '../accounting/shares.ts';
import type { Allocator } from '../holders/allocator.ts';
import type { Allocators } from '../holders/allocators.ts';
import { otherContainersBytes, type OtherContainers } from '../holders/attribution.ts';
import { processKey, UNKNOWN_PROCESS, type Holder, type Holders } from '../holders/holders.ts';
import type { LeakCause } from '../leak/causes.ts';
import type { History } from '../series/history.ts';
import type { Series } from '../series/series.ts';
import type { SteadyClock } from '../series/steady-clock.ts';
import { driverTrend, floorTrend, JUST_BEFORE_SECONDS, justTaken, risingBy, type Cell } from './trend.ts';

const HISTORY_SECONDS = 24 * 3600;

export interface Scene {
  usedBytes?: number;
  capacityBytes?: number;
  /** `isOwn` marks the victim, and the rest of its job. Other containers are one, with no pid. */
  processes: {
    pid?: number;
    owner: string;
    isOwn: boolean;
    usedBytes?: number;
    gainBytes?: number;
    /** Its owner's share. */
    limitBytes?: number;
  }[];
  /** The victim's share, by a policy. */
  limitBytes?: number;
  /** The victim's, by its allocator and by the driver. */
  inside?: Evidence;
  outside?: Evidence;
  /** The victim's last. */
  report?: ClientReport;
}

/** What a scene needs of a device's analysis. */
export interface SceneSource {
  clock: SteadyClock;
  series: Series;
  reading: DeviceReading;
  otherContainers: OtherContainers;
  holders: Holders;
  allocators: Allocators;
  leakCauses: LeakCause[];
  shares: Map<string, Share>;
  terms: OwnerTerms;
  capacityBytes?: number;
  turnover: { watchedSince: number };
}

export interface Victim {
  pid?: number;
  isOwn: (process: ProcessReading) => boolean;
}

function cellsOf(history: History, step: 1 | 60, from: number, to: number): Cell[] {
  const { start, low, high } = history.read(step, Math.max(from, to - HISTORY_SECONDS), to);
  return [...low].flatMap((lowBytes, at) =>
    Number.isNaN(lowBytes) ? [] : { time: start + at * step, lowBytes, highBytes: high[at] ?? lowBytes },
  );
}

/** The coarsest first. */
const historiesOf = ({ history, activeSince, lastTime }: Series): Cell[][] =>
  ([60, 1] as const).map((step) => cellsOf(history, step, activeSince, lastTime));

/** Of one that we saw arrive just before, all that it holds. */
function gainOf(cells: Cell[], since: number, usedBytes: number, { clock, turnover }: SceneSource): number {
  const isNew = since > Math.max(turnover.watchedSince, clock.now - JUST_BEFORE_SECONDS);
  return isNew ? usedBytes : justTaken(cells, usedBytes, clock.now);
}

function processGain({ series }: Holder, usedBytes: number, device: SceneSource): number {
  const { history, activeSince, lastTime, growth } = series;
  const gainBytes = gainOf(cellsOf(history, 1, activeSince, lastTime), activeSince, usedBytes, device);
  return Math.min(usedBytes, Math.max(growth?.grewBytes ?? 0, gainBytes));
}

function otherContainersIn(list: ProcessList | undefined, device: SceneSource): Scene['processes'] {
  const usedBytes = otherContainersBytes(device.reading.identity, list);
  if (!usedBytes) return [];
  const { history } = device.otherContainers;
  const cells = history ? cellsOf(history, 1, -Infinity, device.clock.now) : [];
  const gainBytes = gainOf(cells, cells[0]?.time ?? device.clock.now, usedBytes, device);
  return [{ owner: OTHER_CONTAINERS.name, isOwn: false, usedBytes, gainBytes }];
}

/** With no steps to go by, allocated bytes that rise inside a level pool still show it. */
function riseInside({ series, lastReport }: Allocator): Evidence | undefined {
  if (!lastReport || isResident(lastReport)) return undefined;
  const [minutes = [], seconds = []] = historiesOf(series);
  // A second's low is a trailing floor, which lags.
  const found = driverTrend([minutes, seconds.map((cell) => ({ ...cell, lowBytes: cell.highBytes }))]);
  return found.trend === 'rising' ? found : undefined;
}

function trendsOf(
  device: SceneSource,
  pid?: number,
  holder?: Holder,
): Pick<Scene, 'inside' | 'outside' | 'report'> {
  const { now } = device.clock;
  const client = device.allocators.all.find(({ process }) => process.pid === pid);
  const allocator = holder?.allocator ?? client?.allocator;
  const ownerName = (holder ?? client)?.owner.name;
  const called = device.leakCauses.find(
    ({ owner, process }) => owner && owner.name === ownerName && (process?.pid ?? pid) === pid,
  );
  const growth = called?.growth ?? allocator?.growth;
  const floor =
    allocator && (allocator.countsSteps ? floorTrend(allocator.floor.state.points) : riseInside(allocator));
  const beside = allocator && floorTrend(allocator.overhead.state.points);
  const risesBeside = beside?.trend === 'rising' && floor?.trend !== 'rising';
  return {
    inside: growth
      ? { ...risingBy(growth, now), outsideAllocator: called?.isOutside, scope: called?.scope }
      : risesBeside
        ? { ...beside, outsideAllocator: true }
        : floor,
    report: allocator?.lastReport,
    outside: holder && driverTrend(historiesOf(holder.series), holder.series.isClimbing),
  };
}

export function sceneOf(device: SceneSource, list: ProcessList | undefined, victim: Victim): Scene {
  const { live, ended } = device.holders.processes;
  const known = new Map([...ended.values(), ...live].map((holder) => [holder.key, holder]));
  const holderOf = ({ pid, identity = UNKNOWN_PROCESS }: ProcessReading): Holder | undefined =>
    known.get(processKey(pid, identity.instance));
  const listed = list?.processes ?? [];
  const processes = listed.map((one) => {
    const { pid, usedBytes, identity = UNKNOWN_PROCESS } = one;
    const [holder, isOwn] = [holderOf(one), victim.isOwn(one)];
    const gainBytes = holder && usedBytes && !isOwn ? processGain(holder, usedBytes, device) : undefined;
    const limitBytes = device.shares.get(identity.owner.name)?.bytes;
    return { pid, owner: identity.owner.name, isOwn, usedBytes, gainBytes, limitBytes };
  });
  const own = listed.find(({ pid }) => pid === victim.pid);
  return {
    usedBytes: list?.deviceUsedBytes,
    capacityBytes: device.capacityBytes,
    limitBytes: device.terms.of(own?.identity?.owner, own?.identity?.info?.user).limitBytes,
    processes: [...processes, ...otherContainersIn(list, device)],
    ...trendsOf(device, victim.pid, own && holderOf(own)),
  };
}
