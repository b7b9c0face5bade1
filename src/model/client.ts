// What the Python client reports about a process on one device. In a snapshot its field names are public.
import type {
  ALLOCATOR_FIELDS,
  LEAK_FIELDS,
  MODEL_FIELDS,
  OOM_FIELDS,
  PROCESS_FIELDS,
  SCOPE_FIELDS,
  VERSION_FIELDS,
} from './client-schema.ts';
import type { FieldsOf } from './schema.ts';

export type ModelSize = FieldsOf<typeof MODEL_FIELDS>;
export type ScopeProfile = FieldsOf<typeof SCOPE_FIELDS>;
export type AllocatorReport = FieldsOf<typeof ALLOCATOR_FIELDS>;
export type ClientOom = FieldsOf<typeof OOM_FIELDS>;
export type LeakSite = FieldsOf<typeof LEAK_FIELDS>;
export type Versions = FieldsOf<typeof VERSION_FIELDS>;

export interface ClientReport extends AllocatorReport, FieldsOf<typeof PROCESS_FIELDS> {
  /** Its watchdog is on, so it can be asked to clean up. */
  acceptsCleanup: boolean;
  lastCleanup?: { time: number; freedBytes: number };
}

export interface ClientState extends ClientReport {
  /** The driver's figure less reserved. */
  overheadBytes?: number;
  /** Sustained growth of allocated bytes; 0 when there is none. */
  growthBytesPerSecond?: number;
}

export const DROP_REASONS = ['malformed', 'too_large', 'too_fast', 'too_many', 'unidentified'] as const;
export type DropReason = (typeof DROP_REASONS)[number];

export interface ClientsHealth {
  connected: number;
  dropped: { reason: DropReason; count: number }[];
  /** The first few that have a framework which was built without GPU support. */
  cpuOnly?: { pid: number; name: string; frameworks: string[] }[];
}

/** Its figures are the process's resident memory, and no allocator's own count. */
export const isResident = ({ framework }: AllocatorReport): boolean => framework === 'resident';

/** The driver's figure less what the allocator holds. */
export function overheadOf({ reservedBytes }: AllocatorReport, usedBytes?: number): number | undefined {
  return usedBytes === undefined || reservedBytes === undefined
    ? undefined
    : Math.max(0, usedBytes - reservedBytes);
}

/** A client that finds no lines marks the scopes around a leak too. Of those that keep much, it is the one called most. */
export function leakingScope({ scopes, leaks: [fastest] = [] }: AllocatorReport): ScopeProfile | undefined {
  if (fastest?.scope) return scopes.find(({ name }) => name === fastest.scope);
  const leaking = scopes.filter((scope) => scope.leaking);
  const mostBytes = Math.max(0, ...leaking.map(({ retainedBytes }) => retainedBytes));
  return leaking
    .filter(({ retainedBytes }) => retainedBytes >= mostBytes / 2)
    .sort((a, b) => b.calls - a.calls)[0];
}

/** A line that adds less of a growth than this is not what the growth is about. */
const LEAST_SITE_SHARE = 0.05;

/** Those of the reports' leaks that bear on a growth that was seen, fastest first. */
export function leaksBehind(
  reports: (AllocatorReport | undefined)[],
  bytesPerSecond = 0,
): LeakSite[] | undefined {
  const least = (LEAST_SITE_SHARE * bytesPerSecond) / reports.length;
  const [leaks] = reports
    .map((report) => report?.leaks?.filter((leak) => leak.bytesPerSecond >= least) ?? [])
    .filter(({ length }) => length > 0)
    .sort(([a], [b]) => (b?.bytesPerSecond ?? 0) - (a?.bytesPerSecond ?? 0));
  return leaks;
}

/** Where a process's memory went. The known parts add up to the driver's figure. */
export interface Breakdown {
  weightsBytes?: number;
  gradientsBytes?: number;
  optimizerBytes?: number;
  otherTensorsBytes?: number;
  cacheBytes?: number;
  outsideBytes?: number;
}

type BreakdownInput = Pick<ClientState, 'allocatedBytes' | 'reservedBytes' | 'overheadBytes' | 'models'>;

export function breakdown({
  allocatedBytes,
  reservedBytes,
  overheadBytes,
  models,
}: BreakdownInput): Breakdown {
  if (allocatedBytes === undefined) return { outsideBytes: overheadBytes };
  let restBytes = allocatedBytes;
  const take = (sizeOf: (model: ModelSize) => number | undefined): number | undefined => {
    const sizes = models.flatMap((model) => sizeOf(model) ?? []);
    const bytes = Math.min(
      restBytes,
      sizes.reduce((sum, size) => sum + size, 0),
    );
    restBytes -= bytes;
    return sizes.length > 0 ? bytes : undefined;
  };
  // Gradients come and go within a step, so they are the first to give way where the parts exceed the whole.
  const [weightsBytes, optimizerBytes] = [take(({ bytes }) => bytes), take((one) => one.optimizerBytes)];
  return {
    weightsBytes,
    gradientsBytes: take(({ gradientBytes }) => gradientBytes),
    optimizerBytes,
    otherTensorsBytes: restBytes,
    cacheBytes: reservedBytes === undefined ? undefined : Math.max(0, reservedBytes - allocatedBytes),
    outsideBytes: overheadBytes,
  };
}

/** A share limits all that the process holds. A pool or a memory fraction limits its allocator alone. */
export const isShare = ({ limitSource = 'pool' }: AllocatorReport): boolean =>
  limitSource !== 'pool' && limitSource !== 'fraction';
