import type { MemoryReading, ProcessReading, ProcessUtilization, Sensors } from '../../model/reading.ts';
import { PROCESS_LISTS, type Driver, type Handle, type Nvml, type Result } from './api.ts';
import type { OtherLists } from './other-lists.ts';
import { isUnsupported, listFailure, optional, required, STATUS } from './status.ts';

const MEMORY_KEYS = ['usedBytes', 'totalBytes', 'freeBytes', 'reservedBytes'] as const;
const bytes = new Float64Array(MEMORY_KEYS.length);

export function askMemory(nvml: Nvml, handle: Handle): Result<Partial<MemoryReading>> {
  const status = nvml.memory(handle, bytes);
  if (status !== 0) return { status };
  const value: Partial<MemoryReading> = {};
  for (let at = 0; at < bytes.length; at++) if (!Number.isNaN(bytes[at])) value[MEMORY_KEYS[at]!] = bytes[at];
  return { status, value };
}

export function readMemory(nvml: Nvml, handle: Handle): MemoryReading | undefined {
  return toMemory(askMemory(nvml, handle));
}

export function toMemory(result: Result<Partial<MemoryReading>>): MemoryReading | undefined {
  if (isUnsupported(result)) return undefined;
  const memory = required(result, 'read GPU memory');
  return memory.usedBytes === undefined || memory.totalBytes === 0 ? undefined : (memory as MemoryReading);
}

/** Room for as many processes as the addon asks for. Only the pages that are written to take memory. */
const entries = new Float64Array(1 + 2 * 65536);

/**
 * Adds one list, and returns its length: nothing where the driver has no such list. Throws if it fails, since the
 * memory left out would look ownerless. Each entry covers all of a process's memory, so entries are never added up.
 */
function addList(
  nvml: Nvml,
  handle: Handle,
  list: number,
  byPid: Map<number, ProcessReading>,
): number | undefined {
  const status = nvml.processes(handle, list, entries);
  if (status !== 0) {
    optional({ status });
    if (isUnsupported({ status })) return undefined;
    if (list !== PROCESS_LISTS.Compute && status === STATUS.INVALID_ARGUMENT) return undefined;
    throw listFailure(status);
  }
  const count = entries[0]!;
  for (let at = 1; at < 2 * count; at += 2) {
    const pid = entries[at]!;
    const usedBytes = entries[at + 1]!;
    const known = byPid.get(pid);
    if (usedBytes > (known?.usedBytes ?? -1)) byPid.set(pid, { pid, usedBytes });
    else if (!known) byPid.set(pid, { pid });
  }
  return count;
}

export function readProcesses(
  { nvml, isWsl }: Driver,
  handles: Handle[],
  watch?: OtherLists,
): ProcessReading[] | undefined {
  const byPid = new Map<number, ProcessReading>();
  for (const handle of handles) {
    if (addList(nvml, handle, PROCESS_LISTS.Compute, byPid) === undefined) return undefined;
    if (watch?.areStillEmpty(byPid)) continue;
    const graphics = addList(nvml, handle, PROCESS_LISTS.Graphics, byPid);
    const mps = addList(nvml, handle, PROCESS_LISTS.MPSCompute, byPid);
    if (!graphics && !mps) watch?.wereEmpty();
  }
  // WSL answers with an empty list whatever is running.
  return isWsl && byPid.size === 0 ? undefined : [...byPid.values()];
}

export function readProcessUtilization(
  nvml: Nvml,
  handle: Handle,
  since: number,
): ProcessUtilization[] | undefined {
  const result = nvml.processUtilization(handle, since * 1e6);
  if (result.status === STATUS.NOT_FOUND) return [];
  const pairs = optional(result);
  if (!pairs) return undefined;
  const busy: ProcessUtilization[] = [];
  // Some drivers fill the rest of the buffer with zeros or rubbish.
  for (let at = 0; at < pairs.length; at += 2)
    if (pairs[at] && pairs[at + 1]! <= 100) busy.push({ pid: pairs[at]!, ratio: pairs[at + 1]! / 100 });
  return busy;
}

/** In the addon's order. */
const SENSORS: { key: keyof Sensors; divisor: number }[] = [
  { key: 'utilizationRatio', divisor: 100 },
  { key: 'temperatureCelsius', divisor: 1 },
  { key: 'powerWatts', divisor: 1000 },
  { key: 'eccCorrected', divisor: 1 },
  { key: 'eccUncorrected', divisor: 1 },
];
const sensorPairs = new Float64Array(2 * SENSORS.length);

export function readSensors(nvml: Nvml, handle: Handle): Sensors {
  const sensors: Sensors = {};
  nvml.sensors(handle, sensorPairs);
  SENSORS.forEach(({ key, divisor }, at) => {
    const status = sensorPairs[2 * at]!;
    const value = sensorPairs[2 * at + 1]!;
    if (status !== 0) optional({ status });
    else if (!Number.isNaN(value)) sensors[key] = value / divisor;
  });
  return sensors;
}
