// The processes on one device that have a Python client.
import { isResident, overheadOf, type ClientReport, type ClientState } from '../../model/client.ts';
import type { Owner } from '../../model/owner.ts';
import { capacityOf, type DeviceReading } from '../../model/reading.ts';
import type { SavedAllocator } from '../../model/saved-state.ts';
import type { ProcessSnapshot } from '../../model/snapshot.ts';
import type { OwnerTerms } from '../accounting/policies.ts';
import type { AnalysisOptions } from '../options.ts';
import type { SteadyClock } from '../series/steady-clock.ts';
import { Allocator } from './allocator.ts';
import { processKey, UNKNOWN_PROCESS, type Holder, type Holders } from './holders.ts';

/** A shorter silence of a process that is still there does not end its leak. */
const SILENT_FORGOTTEN_AFTER_SECONDS = 5 * 60;
const MAX_UNLISTED = 100;

export interface ClientProcess {
  owner: Owner;
  process: { pid: number; name: string };
  /** Where the driver lists the process. */
  holder?: Holder;
  /** Left out while it is silent. */
  report?: ClientReport;
  reportedAt: number;
  allocator: Allocator;
}

function clientState({ report, holder, allocator }: ClientProcess): { client?: ClientState } {
  if (!report) return {};
  const overheadBytes = overheadOf(report, holder?.usedBytes);
  const client: ClientState = { ...report };
  if (overheadBytes !== undefined) client.overheadBytes = overheadBytes;
  if (report.allocatedBytes !== undefined && !isResident(report))
    client.growthBytesPerSecond = allocator.growth?.bytesPerSecond ?? 0;
  return { client };
}

function roomUnder(limitBytes: number | undefined, { name }: Owner, workloads: Holder[]): number {
  if (limitBytes === undefined) return Infinity;
  return Math.max(0, limitBytes - (workloads.find(({ key }) => key === name)?.usedBytes ?? 0));
}

export class Allocators {
  private readonly known = new Map<string, ClientProcess>();

  constructor(
    private readonly options: AnalysisOptions,
    private readonly terms: OwnerTerms,
  ) {}

  get all(): ClientProcess[] {
    return [...this.known.values()];
  }

  update(
    clock: SteadyClock,
    { clients, processList, memory }: DeviceReading,
    { processes, workloads }: Holders,
  ): void {
    const reporting = clients ?? processList?.processes.filter(({ client }) => client) ?? [];
    if (reporting.length === 0 && this.known.size === 0) return;
    const { now } = clock;
    const capacityBytes = memory && capacityOf(memory);
    const freeBytes = (capacityBytes ?? Infinity) - (memory?.usedBytes ?? 0);
    const listedAt = (processList?.time ?? -Infinity) - clock.offset;
    const holders = new Map(processList ? processes.live.map((holder) => [holder.key, holder]) : []);
    for (const [key, one] of this.known) Object.assign(one, { report: undefined, holder: holders.get(key) });
    let unlisted = 0;
    for (const { pid, client: report, identity: { instance, name, owner } = UNKNOWN_PROCESS } of reporting) {
      const key = processKey(pid, instance);
      const holder = holders.get(key);
      if (!report || (!holder && ++unlisted > MAX_UNLISTED)) continue;
      const allocator = this.known.get(key)?.allocator ?? holder?.allocator ?? new Allocator(this.options);
      if (holder) holder.allocator = allocator;
      this.known.set(key, { owner, process: { pid, name }, holder, report, reportedAt: now, allocator });
      const terms = this.terms.of(owner);
      const roomBytes = Math.min(freeBytes, roomUnder(terms.limitBytes, owner, workloads.live));
      allocator.judgeBy(terms);
      allocator.add(now, report, {
        usedBytes: holder?.usedBytes,
        capacityBytes,
        freeBytes: roomBytes,
        listedAt,
      });
    }
    for (const [key, { report, holder, reportedAt, allocator }] of this.known) {
      if (report || (holder && now - reportedAt <= SILENT_FORGOTTEN_AFTER_SECONDS)) continue;
      // A process that has ended keeps its verdicts, for the cause of its OOM.
      if (holder) allocator.forget(now);
      this.known.delete(key);
    }
  }

  /** Its client counts as silent until it has connected again. */
  restore(holder: Holder, saved: SavedAllocator): void {
    const { key, owner, process } = holder;
    const allocator = (holder.allocator = new Allocator(this.options));
    allocator.restore(saved);
    if (process)
      this.known.set(key, { owner, process, holder, reportedAt: saved.series.lastTime, allocator });
  }

  stateOf(key: string): { client?: ClientState } {
    const one = this.known.get(key);
    return one ? clientState(one) : {};
  }

  /** Those that the driver does not list, as on WSL. They have no figure but their own. */
  unlisted(): ProcessSnapshot[] {
    return this.all
      .filter(({ holder }) => !holder)
      .map((one) => ({ ...one.process, owner: one.owner, ...clientState(one) }));
  }
}
