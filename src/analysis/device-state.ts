// What a snapshot shows of one device's analysis.
import type { DeviceReading } from '../model/reading.ts';
import type { DeviceState, Usage } from '../model/snapshot.ts';
import type { UsageAccounting } from './accounting/usage-accounting.ts';
import type { Share } from './accounting/shares.ts';
import type { Allocators } from './holders/allocators.ts';
import { otherContainersBytes, type Attribution } from './holders/attribution.ts';
import type { Holder, Holders } from './holders/holders.ts';
import type { LeakCause } from './leak/causes.ts';
import { visibleRate } from './leak/forecast.ts';
import type { AnalysisOptions } from './options.ts';
import { IDLE_BYTES, type Series } from './series/series.ts';
import { isLevelBySteps, isYoung, measuredRate } from './warm-up.ts';

interface Analysed {
  reading: DeviceReading;
  time: number;
  series: Series;
  holders: Holders;
  allocators: Allocators;
  accounts: UsageAccounting;
  shares: Map<string, Share>;
  attribution: Attribution;
  leakCauses: LeakCause[];
}

function withUsage<T extends object>(
  who: T & Usage,
  holder: Holder,
  isUnjudged: boolean,
  isBrief: boolean,
  cause?: LeakCause,
): T & Usage {
  const { usedBytes, series } = holder;
  if (usedBytes === undefined) return who;
  who.usedBytes = usedBytes;
  who.peakBytes = series.peakBytes;
  who.growthBytesPerSecond = cause?.growth.bytesPerSecond ?? 0;
  who.warmingUp = isUnjudged && !cause;
  if (who.warmingUp && !isBrief) who.measuredBytesPerSecond = measuredRate(holder);
  return who;
}

/** Of the cause that runs out first. */
function forecastOf(causes: LeakCause[]): Usage {
  const [first] = causes.flatMap(({ forecast }) => forecast ?? []).sort((a, b) => a.seconds - b.seconds);
  return { timeToOomSeconds: first?.seconds, forecastLimitBytes: first?.limitBytes };
}

export function deviceState(device: Analysed, options: AnalysisOptions, isBrief: boolean): DeviceState {
  const { maxProcesses, maxWorkloads } = options;
  const { series, allocators, leakCauses: causes } = device;
  const { memory, sensors, processList } = device.reading;
  const state: DeviceState = Object.assign({}, memory, sensors, { workloads: [], processes: [] });
  const { processes, workloads } = device.holders;
  const isUnjudged = (process: Holder): boolean => isYoung(process.series) && !isLevelBySteps(process);
  const unjudgedOwners = new Set(processes.live.filter(isUnjudged).map(({ owner }) => owner.name));
  const isOwnerUnjudged = (one: Holder): boolean => unjudgedOwners.has(one.key) && isYoung(one.series);
  if (memory) {
    // Owners that hold next to nothing come and go on any device.
    const large = processList ? workloads.live.filter(({ usedBytes = 0 }) => usedBytes >= IDLE_BYTES) : [];
    const warmingUp = large.length > 0 ? large.some(isOwnerUnjudged) : isYoung(series);
    state.peakBytes = series.peakBytes;
    state.growthBytesPerSecond = visibleRate(series, device.holders, causes);
    Object.assign(state, forecastOf(causes), { warmingUp: warmingUp && causes.length === 0 });
    if (state.warmingUp && !isBrief) state.measuredBytesPerSecond = measuredRate(device);
  }
  const unlisted = allocators.unlisted();
  if (!processList) return { ...state, processes: unlisted.slice(0, maxProcesses) };

  const parts = new Map(
    causes.flatMap((cause) => cause.parts ?? []).map((part) => [part.process?.pid, part]),
  );
  state.processes = processes.live.slice(0, maxProcesses).map((holder) => {
    const who = { pid: holder.process?.pid ?? 0, name: holder.process?.name ?? '', owner: holder.owner };
    return Object.assign(
      withUsage(who, holder, isUnjudged(holder), isBrief, parts.get(who.pid)),
      allocators.stateOf(holder.key),
    );
  });
  state.workloads = workloads.live.slice(0, maxWorkloads).map((holder) => {
    const cause = causes.find(({ owner }) => owner?.name === holder.key);
    const workload = withUsage(
      device.accounts.stateOf(holder),
      holder,
      isOwnerUnjudged(holder),
      isBrief,
      cause,
    );
    const share = device.shares.get(holder.key);
    if (share) Object.assign(workload, { limitBytes: share.bytes, limitSource: share.source });
    return cause?.forecast ? { ...workload, ...forecastOf([cause]) } : workload;
  });
  // An incomplete count would say that there are none.
  if (!processList.partial) state.processCount = processes.count;
  state.omittedProcesses = processes.count - state.processes.length;
  state.omittedWorkloads = workloads.count - state.workloads.length;
  state.processes.push(...unlisted.slice(0, maxProcesses - state.processes.length));
  state.unattributedBytes = device.attribution.unattributedBytes;
  state.otherContainersBytes = otherContainersBytes(device.reading.identity, processList);
  state.processListAgeSeconds = Math.max(0, Math.round((device.time - processList.time) * 1000) / 1000);
  return state;
}
