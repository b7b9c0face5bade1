// What `gpumem run` found.
import type { DeviceEvent, Worded } from '../../model/alert.ts';
import {
  breakdown,
  isResident,
  type Breakdown,
  type ClientOom,
  type ClientReport,
  type ModelSize,
} from '../../model/client.ts';
import type { RunningStats } from '../../model/running-stats.ts';
import { deviceKey, type DeviceRef } from '../../model/device.ts';
import type { Occupancy } from '../../model/incident.ts';
import type { OomVerdict } from '../../model/oom-cause.ts';
import type { OomMessage } from '../../model/oom-message.ts';
import type { Outlook } from '../../views/leak-sites.ts';

export interface OomReport {
  message: OomMessage;
  /** Who held the device just before. Left out where no device was read. */
  place?: Occupancy;
  ownPids: number[];
  verdict: OomVerdict;
  /** Where the Python client reported it. */
  oom?: ClientOom;
  /** Where the bundle is, or why there is none. */
  bundle?: string;
}

/** What the Python client reported of one process on one device. */
export interface AllocatorSummary extends Outlook {
  /** These are the highest that were reported. */
  peakBytes: number;
  reservedBytes?: number;
  models: ModelSize[];
  overheadBytes?: number;
  last: ClientReport;
}

/** A process with the Python client. */
export interface Program extends Pick<ClientReport, 'rank' | 'role' | 'versions'> {
  pid: number;
  name: string;
  cpuOnly: string[];
  steps: number;
  judged: boolean;
  /** At least one. */
  allocators: AllocatorSummary[];
}

/** A process that a driver listed. */
export interface WatchedProcess {
  pid: number;
  name: string;
  isOnGpu: boolean;
  /** It was seen for long enough that a leak would have shown. */
  judged: boolean;
}

export interface RunReport {
  seconds: number;
  /** In words, such as `exited with 1`. */
  ending: string;
  intervalSeconds: number;
  samples: number;
  wholeDevice: boolean;
  devices: { identity: DeviceRef; own: RunningStats; whole: RunningStats }[];
  /** Why some of the command's memory may have gone unseen. */
  gaps: string[];
  budgetBytes?: number;
  failsOnLeak: boolean;
  /** Highest peak first. */
  programs: Program[];
  /** The clients that were dropped for a limit or a wrong message. */
  lostReports: number;
  watched: WatchedProcess[];
  firedLeaks: Worded<DeviceEvent>[];
  /** For a verdict from outside. */
  neededSeconds: number;
}

const hasGpuMemory = ({ last, peakBytes }: AllocatorSummary): boolean => !isResident(last) && peakBytes > 0;

/** It did a job's work, and not a helper's. A DataLoader's transforms may count as steps. */
export const needsJudging = ({ role, steps, allocators }: Program): boolean =>
  role !== 'dataloader' && role !== 'launcher' && (steps > 0 || allocators.some(hasGpuMemory));

/** Without launchers, workers and other helpers, unless there is nothing else. */
export function workingPrograms(programs: Program[]): Program[] {
  const working = programs.filter(needsJudging);
  return working.length > 0 ? working : programs;
}

/** The GPU with its highest peak, or else the host. */
export const mainAllocator = ({ allocators }: Program): AllocatorSummary =>
  allocators.reduce((a, b) =>
    (Number(hasGpuMemory(b)) - Number(hasGpuMemory(a)) || b.peakBytes - a.peakBytes) > 0 ? b : a,
  );

/** What resident memory holds beside a model is not known to be tensors. */
export function partsAtPeak(allocator: AllocatorSummary): Breakdown {
  const parts = breakdown({ ...allocator, allocatedBytes: allocator.peakBytes });
  return isResident(allocator.last) ? { ...parts, otherTensorsBytes: undefined } : parts;
}

/** An allocator's peak is no more than the process held, and may have fallen between our samples. */
export function knownPeaks({ devices, programs }: RunReport): { identity: DeviceRef; peakBytes: number }[] {
  const allocators = programs.flatMap((one) => one.allocators);
  return devices.map(({ identity, own }) => {
    const reported = allocators.filter(({ device }) => deviceKey(device) === deviceKey(identity));
    return { identity, peakBytes: Math.max(own.peakBytes, ...reported.map(({ peakBytes }) => peakBytes)) };
  });
}

/** A budget is kept only if nothing went unseen. */
export function judgeBudget(report: RunReport): 'exceeded' | 'unchecked' | 'kept' | undefined {
  const { budgetBytes, gaps } = report;
  if (budgetBytes === undefined) return undefined;
  if (knownPeaks(report).some(({ peakBytes }) => peakBytes > budgetBytes)) return 'exceeded';
  return gaps.length > 0 ? 'unchecked' : 'kept';
}
