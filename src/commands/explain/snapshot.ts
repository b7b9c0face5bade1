// The OOMs in a PyTorch memory snapshot, judged by the events that led to them.
import { verdictOn } from '../../analysis/oom/cause.ts';
import { floorTrend } from '../../analysis/oom/trend.ts';
import type { Evidence } from '../../model/evidence.ts';
import { MiB } from '../../model/format.ts';
import type { FloorPoint } from '../../model/saved-state.ts';
import type { ExplainedOom, Findings } from './result.ts';
import { allocationsOf, heldBy, siteName } from './sites.ts';
import { parseSnapshot, type MemoryBlock, type TraceEvent } from './snapshot-file.ts';

const ALLOCATED = new Map(Object.entries({ alloc: 1, free_completed: -1 }));
const RESERVED = new Map(
  Object.entries({ segment_alloc: 1, segment_map: 1, segment_free: -1, segment_unmap: -1 }),
);
/** A line piles up once it holds what so many steps keep, and this share of all. */
const PILE = { steps: 4, share: 0.05 };

const isHeld = ({ state }: MemoryBlock): boolean => state !== 'inactive';
const sizeOf = (blocks: MemoryBlock[]): number => blocks.reduce((sum, { size }) => sum + size, 0);
const changeOf = (signs: Map<string, number>, trace: TraceEvent[]): number =>
  trace.reduce((sum, { action, size = 0 }) => sum + (signs.get(action) ?? 0) * size, 0);

/** What was allocated each time that the program called its model. Within one call, activations rise too. */
function floorsOf(trace: TraceEvent[], endBytes: number): (FloorPoint & { at: number })[] {
  const floors = [];
  let bytes = endBytes - changeOf(ALLOCATED, trace);
  // A trace may begin in the middle of a call.
  let wasInModel = true;
  for (const [at, event] of trace.entries()) {
    if (event.action === 'alloc' && event.frames) {
      if (event.frames.isInModel && !wasInModel)
        floors.push({ at, steps: floors.length, time: (event.timeUs ?? 0) / 1e6, bytes });
      wasInModel = event.frames.isInModel;
    }
    bytes += changeOf(ALLOCATED, [event]);
  }
  return floors;
}

/** A trace often has only the last few steps. The line that they kept memory at then shows how long that went on. */
function trendIn(trace: TraceEvent[], held: MemoryBlock[], endBytes: number): Evidence {
  const floors = floorsOf(trace, endBytes);
  const [first, last] = [floors[0], floors.at(-1)];
  if (!first || !last || first === last) return {};
  const allocatedAt = new Map(
    trace.flatMap(({ action, addr }, at) => (action === 'alloc' ? [[addr, at]] : [])),
  );
  const wasKept = ({ address }: MemoryBlock): boolean => {
    const at = allocatedAt.get(address) ?? -1;
    return at >= first.at && at < last.at;
  };
  const [keeper] = allocationsOf(held.filter(wasKept)).sites;
  const site = keeper && keeper.bytes >= (last.bytes - first.bytes) / 2 ? keeper : undefined;
  const seen = floorTrend(floors);
  if (seen?.trend === 'rising') return { ...seen, site: site && siteName(site) };
  const bytesPerStep = (last.bytes - first.bytes) / last.steps;
  const grewBytes = site ? heldBy(allocationsOf(held), site) : 0;
  const isPile =
    floors.every(({ bytes }, at) => bytes > (floors[at - 1]?.bytes ?? -Infinity)) &&
    grewBytes >= Math.max(PILE.steps * bytesPerStep, PILE.share * endBytes) &&
    bytesPerStep >= MiB;
  return site && isPile ? { trend: 'rising', grewBytes, bytesPerStep, site: siteName(site) } : (seen ?? {});
}

function lastOom(device: number, trace: TraceEvent[], blocks: MemoryBlock[]): ExplainedOom[] {
  const at = trace.findLastIndex(({ action }) => action === 'oom');
  const { size: requestedBytes, deviceFree: freeBytes } = trace[at] ?? {};
  if (requestedBytes === undefined) return [];
  // The snapshot may be of a later moment.
  const [since, held] = [trace.slice(at), blocks.filter(isHeld)];
  const allocatedBytes = sizeOf(held) - changeOf(ALLOCATED, since);
  const cachedBytes = sizeOf(blocks) - changeOf(RESERVED, since) - allocatedBytes;
  const figures = { requestedBytes, freeBytes, allocatedBytes, cachedBytes };
  // PyTorch fails on a device with room only under a limit.
  const limitSource = (freeBytes ?? 0) > 2 * requestedBytes + 256 * MiB ? 'fraction' : undefined;
  const verdict = verdictOn({
    ...figures,
    limitSource,
    ...trendIn(trace.slice(0, at), held, allocatedBytes),
  });
  return [{ message: { framework: 'PyTorch', ...figures }, gpu: String(device), verdict }];
}

export function explainSnapshot(bytes: Buffer): Findings {
  const { segments, deviceTraces } = parseSnapshot(bytes);
  const blocksOn = (device: number): MemoryBlock[] =>
    segments.flatMap((one) => (one.device === device ? one.blocks : []));
  return {
    ooms: deviceTraces.flatMap((trace, device) => lastOom(device, trace, blocksOn(device))),
    allocations: allocationsOf(segments.flatMap(({ blocks }) => blocks.filter(isHeld))),
  };
}
