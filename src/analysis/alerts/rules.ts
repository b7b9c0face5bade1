// When each alert holds, and on what evidence. What is said about it is in model/alert-table.ts.
import type { AlertKind } from '../../model/alert-table.ts';
import type { Alert } from '../../model/alert.ts';
import type { Evidence, Facts } from '../../model/evidence.ts';
import type { OwnerTerms } from '../accounting/policies.ts';
import type { Share } from '../accounting/shares.ts';
import type { ClientProcess } from '../holders/allocators.ts';
import type { Holder } from '../holders/holders.ts';
import type { LeakCause } from '../leak/causes.ts';
import type { AnalysisOptions } from '../options.ts';
import { secondsToJudge } from '../series/series.ts';
import type { SteadyClock } from '../series/steady-clock.ts';
import { HeldCondition } from './held-condition.ts';

/** A fullness alert clears this many points of per cent under its threshold. */
const HYSTERESIS_POINTS = 3;
/** A forecast clears when the time left is this many horizons. */
const FORECAST_CLEARS_AT = 2;
/** An epoch's outputs and a buffer that fills look like a leak at first. A young one must take this share of its room. */
const YOUNG_LEAK_SHARE = 1 / 4;
const MAX_NAMED_PROCESSES = 3;

/** What the rules know of a device at one sample. */
export interface Situation {
  clock: SteadyClock;
  usedBytes: number;
  capacityBytes?: number;
  orphanedBytes: number;
  leaks: LeakCause[];
  clients: ClientProcess[];
  workloads: Holder[];
  shares: Map<string, Share>;
  terms: OwnerTerms;
}

type Breach = Omit<Facts, 'device'>;
/** `active` are the device's alerts of the rule's own kind. Each device has its own instance of a rule. */
export type Rule = (situation: Situation, active: Alert[]) => Breach[] | undefined;

export function leakEvidence(cause: LeakCause, situation: Situation): Evidence {
  const { growth, process, parts = [], isInside, isOutside, scope, leaks, forecast } = cause;
  const { clock, usedBytes, capacityBytes } = situation;
  const isShared = parts.length > (process ? 1 : 0);
  const fastest = parts
    .slice(0, MAX_NAMED_PROCESSES)
    .map((part) => ({ pid: part.process?.pid, growthBytesPerSecond: part.growth.bytesPerSecond }));
  return {
    usedBytes,
    capacityBytes,
    grewBytes: Math.round(growth.grewBytes),
    grewSince: clock.toWall(growth.since),
    grewSeconds: (growth.until ?? clock.now) - growth.since,
    growthBytesPerSecond: growth.bytesPerSecond,
    bytesPerStep: growth.bytesPerStep,
    warmingUp: growth.isWarmingUp,
    timeToOomSeconds: forecast?.seconds,
    limitBytes: forecast?.limitBytes,
    pid: process?.pid,
    processName: process?.name,
    growingProcesses: isShared ? parts.length : undefined,
    fastestProcesses: isShared ? fastest : undefined,
    insideAllocator: isInside,
    outsideAllocator: isOutside,
    scope,
    leaks,
  };
}

const blame = (causes: LeakCause[], situation: Situation): Breach[] =>
  causes.map((cause) => ({ owner: cause.owner, evidence: leakEvidence(cause, situation) }));

function fullness(thresholdPercent: number, holdSeconds: number): Rule {
  const condition = new HeldCondition(holdSeconds);
  const clearPercent = Math.max(thresholdPercent / 2, thresholdPercent - HYSTERESIS_POINTS);
  return ({ clock, usedBytes, capacityBytes }, { length }) => {
    const percent = (100 * usedBytes) / (capacityBytes ?? Infinity);
    const disagrees = length > 0 ? percent <= clearPercent : percent >= thresholdPercent;
    if (!condition.update(clock.now, length > 0, disagrees)) return undefined;
    return [{ evidence: { usedBytes, capacityBytes, thresholdPercent } }];
  };
}

function orphaned(options: AnalysisOptions): Rule {
  const condition = new HeldCondition(options.orphanedHoldSeconds);
  return ({ clock, usedBytes, capacityBytes, orphanedBytes }, { length }) => {
    const isOn = length > 0 && orphanedBytes >= options.orphanedBytes / 2;
    if (!condition.update(clock.now, isOn, !isOn && orphanedBytes >= options.orphanedBytes)) return undefined;
    return [{ evidence: { usedBytes, capacityBytes, unattributedBytes: orphanedBytes } }];
  };
}

function runningOut(): Rule {
  return (situation, active) => {
    if (situation.leaks.length === 0) return undefined;
    const isDue = ({ owner, growth, forecast, hasSteps }: LeakCause): boolean => {
      if (!forecast || growth.isWarmingUp) return false;
      const { oomHorizonSeconds, warmupSeconds } = situation.terms.of(owner);
      if (active.some((alert) => alert.owner?.name === owner?.name))
        return forecast.seconds < FORECAST_CLEARS_AT * oomHorizonSeconds;
      const isYoung = hasSteps && situation.clock.now - growth.since < secondsToJudge(warmupSeconds);
      const startingRoomBytes = growth.grewBytes + forecast.seconds * growth.bytesPerSecond;
      return (
        forecast.seconds < oomHorizonSeconds &&
        (!isYoung || growth.grewBytes >= YOUNG_LEAK_SHARE * startingRoomBytes)
      );
    };
    return blame(situation.leaks.filter(isDue), situation);
  };
}

/** An owner has one alert, which names its process with the most retries. */
const allocatorPressure: Rule = ({ clients, clock, usedBytes, capacityBytes }) => {
  if (clients.length === 0) return undefined;
  const worst = new Map<string, Breach>();
  for (const { owner, process, allocator } of clients) {
    const { retries = 0, since = 0 } = allocator.retries.pressure ?? {};
    if (retries <= (worst.get(owner.name)?.evidence.retries ?? 0)) continue;
    const evidence = { usedBytes, capacityBytes, pid: process.pid, processName: process.name };
    worst.set(owner.name, { owner, evidence: { ...evidence, retries, retrySeconds: clock.now - since } });
  }
  return [...worst.values()];
};

/** A share that is gone counts as kept, after the same hold: its client may only be reconnecting. */
function overLimit({ holdSeconds }: AnalysisOptions): Rule {
  const conditions = new WeakMap<Holder, HeldCondition>();
  return ({ clock, workloads, shares, usedBytes, capacityBytes }, active) => {
    if (shares.size === 0 && active.length === 0) return undefined;
    return workloads.flatMap((workload) => {
      const { key, owner, usedBytes: ownerBytes } = workload;
      const [share, alert] = [shares.get(key), active.find((one) => one.owner?.name === key)];
      const isOn = alert !== undefined;
      const isOver = (ownerBytes ?? 0) > (share?.bytes ?? Infinity);
      const condition = conditions.get(workload) ?? new HeldCondition(holdSeconds);
      if (isOver === isOn) conditions.delete(workload);
      else conditions.set(workload, condition);
      if (!condition.update(clock.now, isOn, isOver !== isOn)) return [];
      const limit = share && { limitBytes: share.bytes, limitSource: share.source };
      return { owner, evidence: { ...alert?.evidence, usedBytes, capacityBytes, ownerBytes, ...limit } };
    });
  };
}

/** In the order in which they fire within one sample. */
export const RULES: Record<AlertKind, (options: AnalysisOptions) => Rule> = {
  leak: () => (situation) => blame(situation.leaks, situation),
  memory_warning: ({ warningPercent, holdSeconds }) => fullness(warningPercent, holdSeconds),
  memory_critical: ({ criticalPercent, holdSeconds }) => fullness(criticalPercent, holdSeconds),
  orphaned_memory: orphaned,
  oom_forecast: runningOut,
  allocator_pressure: () => allocatorPressure,
  over_limit: overLimit,
};
