// The processes and workloads on one device, each with its series.
import { UNKNOWN_OWNER, type Owner } from '../../model/owner.ts';
import type { ProcessList, ProcessReading } from '../../model/reading.ts';
import type { SavedHolder } from '../../model/saved-state.ts';
import type { AnalysisOptions } from '../options.ts';
import { Series } from '../series/series.ts';
import type { Allocator } from './allocator.ts';

/** Of each kind, so many are judged even when fewer are exported. */
const JUDGED_AT_LEAST = 100;
/** Of each kind, so many keep their history after they end. */
const MAX_ENDED = 16;

export interface Holder {
  key: string;
  owner: Owner;
  /** Only on a process. */
  process?: { pid: number; name: string };
  /** Unknown where the driver gives no sizes, as on WSL. */
  usedBytes?: number;
  series: Series;
  /** Where the process has had a Python client. */
  allocator?: Allocator;
  /** When the process itself last reported an OOM. */
  ranOutAt?: number;
}

type Sighting = Omit<Holder, 'series'>;

export const UNKNOWN_PROCESS = { instance: '', name: 'unknown', owner: UNKNOWN_OWNER };

export const processKey = (pid: number, instance: string): string => `${pid} ${instance}`;

export type Gone = Record<'processes' | 'workloads', Holder[]>;

export const largestFirst = (a: { usedBytes?: number }, b: { usedBytes?: number }): number =>
  (b.usedBytes ?? 0) - (a.usedBytes ?? 0);

/** Key by key: made with a spread, each would have a hidden class of its own, which costs the daemon a quarter more CPU. */
function newHolder({ key, owner, process, usedBytes }: Sighting, options: AnalysisOptions): Holder {
  return {
    key,
    owner,
    process,
    usedBytes,
    series: new Series(options),
    allocator: undefined,
    ranOutAt: undefined,
  };
}

/** Each process of a list, and each owner's sum. */
export function sightings(list: ProcessReading[]): {
  processes: (Sighting & Required<Pick<Holder, 'process'>>)[];
  workloads: Sighting[];
} {
  const workloads = new Map<string, Sighting>();
  const processes = list.map(({ pid, usedBytes, identity: { instance, name, owner } = UNKNOWN_PROCESS }) => {
    const workload = workloads.get(owner.name);
    if (!workload) workloads.set(owner.name, { key: owner.name, owner, usedBytes });
    else if (usedBytes !== undefined) workload.usedBytes = (workload.usedBytes ?? 0) + usedBytes;
    return { key: processKey(pid, instance), owner, process: { pid, name }, usedBytes };
  });
  return { processes, workloads: [...workloads.values()] };
}

/** The largest holders of one kind, and some that have ended. */
export class HolderSet {
  /** Largest first. */
  live: Holder[] = [];
  readonly ended = new Map<string, Holder>();
  /** Also those beyond the cap. */
  count = 0;
  /** The live ones in the order of the last list. Empty if it had more than the cap. */
  listed: Holder[] = [];

  constructor(
    private readonly options: AnalysisOptions,
    private readonly cap: number,
  ) {}

  /** Returns the holders that are gone. */
  update(time: number, sightings: Sighting[]): Holder[] {
    const previous = new Map(this.live.map((holder) => [holder.key, holder]));
    // Of two equals the one already followed stays, so that series do not churn at the cap.
    const rank = ({ key, usedBytes = 0 }: Sighting): number => usedBytes + (previous.has(key) ? 0.5 : 0);
    const ranked = sightings
      .map((sighting, at) => ({ sighting, at, rank: rank(sighting) }))
      .sort((a, b) => b.rank - a.rank);
    this.count = sightings.length;
    this.live = [];
    const listed: Holder[] = [];
    for (const { sighting, at } of ranked) {
      const known = previous.get(sighting.key);
      previous.delete(sighting.key);
      if (this.live.length >= Math.max(this.cap, JUDGED_AT_LEAST)) continue;
      this.live.push((listed[at] = Object.assign(known ?? this.revive(time, sighting), sighting)));
    }
    this.listed = this.live.length === this.count ? listed : [];
    const gone = [...previous.values()];
    for (const holder of gone) this.retire(holder);
    return gone;
  }

  /** A workload keeps its history under its new name, or joins the one that has that name. Neither is an end. */
  rename(holder: Holder, owner: Owner): void {
    if (this.live.some(({ key }) => key === owner.name))
      this.live = this.live.filter((one) => one !== holder);
    else Object.assign(holder, { key: owner.name, owner });
    this.ended.delete(owner.name);
  }

  /** For a list with the same members: the caller has set their sizes. */
  reorder(): void {
    const { live } = this;
    for (let at = 1; at < live.length; at++) {
      if (largestFirst(live[at - 1]!, live[at]!) <= 0) continue;
      this.live = this.listed.toSorted(largestFirst);
      return;
    }
  }

  private revive(time: number, sighting: Sighting): Holder {
    const holder = this.ended.get(sighting.key);
    if (!holder) return newHolder(sighting, this.options);
    this.ended.delete(sighting.key);
    holder.series.restart(time);
    return holder;
  }

  /** The one that mattered least makes room: a stream of small, short jobs must not push out a large one. */
  private retire(holder: Holder): void {
    this.ended.set(holder.key, holder);
    if (this.ended.size <= MAX_ENDED) return;
    const now = holder.series.lastTime;
    const weight = ({ series }: Holder): number => series.peakBytes / (600 + now - series.lastTime) || 0;
    this.ended.delete([...this.ended.values()].reduce((a, b) => (weight(b) < weight(a) ? b : a)).key);
  }
}

export class Holders {
  readonly processes: HolderSet;
  readonly workloads: HolderSet;
  /** The last list, with each entry's holders. Empty unless every entry has them. */
  private members: { reading: ProcessReading; process: Holder; workload: Holder }[] = [];

  constructor(private readonly options: AnalysisOptions) {
    this.processes = new HolderSet(options, options.maxProcesses);
    this.workloads = new HolderSet(options, options.maxWorkloads);
  }

  /** Takes a new list, and returns those that have gone since the last. */
  update(time: number, list: ProcessList): Gone {
    if (this.resize(list.processes)) return { workloads: [], processes: [] };
    const { processes, workloads } = sightings(list.processes.filter(({ isUnnamed }) => !isUnnamed));
    const names = new Set(workloads.map(({ key }) => key));
    for (const workload of this.workloads.live.filter(({ key }) => !names.has(key))) {
      const members = this.processes.live.filter(({ owner }) => owner.name === workload.key);
      const renamed = processes.find(({ key }) => members.some((member) => member.key === key));
      if (renamed) this.workloads.rename(workload, renamed.owner);
    }
    const gone = {
      workloads: this.workloads.update(time, workloads),
      processes: this.processes.update(time, processes),
    };
    const { listed } = this.processes;
    const byName = new Map(this.workloads.listed.map((holder) => [holder.key, holder]));
    const isWhole = listed.length === list.processes.length && byName.size === workloads.length;
    this.members = (isWhole ? listed : []).map((process, at) => ({
      reading: list.processes[at]!,
      process,
      workload: byName.get(process.owner.name)!,
    }));
    return gone;
  }

  /** The usual list has the same members in the same order. False for any other. This saves a fifth of the daemon's CPU. */
  private resize(list: ProcessReading[]): boolean {
    const { members } = this;
    if (list.length === 0 || list.length !== members.length) return false;
    for (let at = 0; at < list.length; at++) {
      const { pid, identity, isUnnamed } = list[at]!;
      const { reading } = members[at]!;
      if (pid !== reading.pid || identity !== reading.identity || isUnnamed) return false;
    }
    members.forEach(({ workload }) => (workload.usedBytes = undefined));
    members.forEach(({ process, workload }, at) => {
      const usedBytes = (process.usedBytes = list[at]!.usedBytes);
      if (usedBytes !== undefined) workload.usedBytes = (workload.usedBytes ?? 0) + usedBytes;
    });
    this.processes.reorder();
    this.workloads.reorder();
    return true;
  }

  restore({ key, owner, process, ended, series }: SavedHolder): Holder {
    const holder = newHolder({ key, owner, process, usedBytes: series.usedBytes }, this.options);
    holder.series.restore(series);
    const set = process ? this.processes : this.workloads;
    if (ended) set.ended.set(key, holder);
    else set.live.push(holder);
    return holder;
  }

  /** Adds a sample to every live series. With no optimiser, `for…of` makes an object for each. */
  sample(time: number, capacityBytes: number | undefined, freeBytes: number): void {
    const add = ({ series, usedBytes }: Holder): void => {
      if (usedBytes !== undefined) series.add(time, usedBytes, usedBytes, capacityBytes, freeBytes);
    };
    this.processes.live.forEach(add);
    this.workloads.live.forEach(add);
  }
}
