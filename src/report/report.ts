// All that a report shows, whatever it was made from and whatever it is drawn as.
import type { DeviceIdentity } from '../model/device.ts';
import type { Problem } from '../model/problem.ts';
import type { DeviceState, PastWorkload, Thresholds, Usage, WorkloadSnapshot } from '../model/snapshot.ts';
import type { Clock } from '../views/charts/axes.ts';
import { ceilingOf, peakOf, type Chart, type Span } from '../views/charts/chart.ts';
import { isGrave, rankOf } from '../views/charts/episodes.ts';
import type { Profile } from '../views/charts/profile.ts';

/** The names by which a device can be chosen. */
export type DeviceAddress = Pick<DeviceIdentity, 'gpu' | 'uuid' | 'mig' | 'migUuid'>;

export const placeOf = ({ gpu, uuid, mig, migUuid }: DeviceAddress): DeviceAddress => ({
  gpu,
  uuid,
  mig,
  migUuid,
});

/** A device that does not answer at the end, or a backend that is down with none. */
export interface Lost {
  title: string;
  place?: DeviceAddress;
  problem?: Problem;
  /** Which of the notes tells it. */
  note: string;
}

type Kept = WorkloadSnapshot & PastWorkload;

export type OwnerAccount = { name: string } & Pick<
  Kept,
  'countedSince' | 'endTime' | 'byteSeconds' | 'idleSeconds' | 'idle' | 'lifetimePeakBytes' | 'limitBytes'
>;

export function accountsOf(kept: Kept[]): OwnerAccount[] {
  return kept.map((one) => {
    const { owner, countedSince, endTime, byteSeconds, idleSeconds, idle, lifetimePeakBytes, limitBytes } =
      one;
    return {
      name: owner.name,
      countedSince,
      endTime,
      byteSeconds,
      idleSeconds,
      idle,
      lifetimePeakBytes,
      limitBytes,
    };
  });
}

export interface DeviceReport extends Chart {
  title: string;
  place: DeviceAddress;
  /** Only of an allocator. */
  owner?: string;
  model?: string;
  isHost: boolean;
  /** At the end. */
  usedBytes?: number;
  holders?: { name: string; bytes?: number }[];
  accounts?: OwnerAccount[];
  /** Why there is no reading at the end. */
  silence?: 'paused' | 'asleep' | 'down' | 'no reading';
  growthBytesPerSecond?: number;
  warmingUp?: boolean;
  measuredBytesPerSecond?: number;
  /** It sets record after record, and that is not called a leak. */
  isClimbing?: boolean;
}

export interface Report extends Span {
  /** The node, or the file. */
  subject: string;
  /** Short facts about where the figures come from. */
  facts: string[];
  /** The figures are made up. */
  demo: boolean;
  clock: Clock;
  thresholds: Thresholds;
  devices: DeviceReport[];
  /** The allocator of each process that has had a Python client. */
  allocators: DeviceReport[];
  /** When the OOM happened that a bundle was written for. */
  oomTime?: number;
  /** The processes with a Python client, at the end. Those that matter most come first. */
  profiles: (Profile & { place: DeviceAddress })[];
  /** A leak or a forecast: the command exits with 3. */
  hasFinding: boolean;
  /** Whether anything is long enough for a leak to show. */
  judged: boolean;
  /** How long that is. */
  neededSeconds: number;
  paused?: boolean;
  lost: Lost[];
  /** What could not be read, or was assumed. */
  notes: string[];
}

export type ReportFormat = 'html' | 'svg' | 'png';

const MAX_FEATURED = 3;

/** From the first sample of any device to the last. */
export function spanOf(devices: Pick<Chart, 'slices'>[], otherwise: number): Span {
  const from = devices.reduce((first, { slices }) => Math.min(first, slices[0]?.from ?? first), Infinity);
  const to = devices.reduce((last, { slices }) => Math.max(last, slices.at(-1)?.to ?? last), -Infinity);
  return from < to ? { from, to } : { from: otherwise - 1, to: otherwise };
}

/** Those that run out soonest first, then those with the gravest findings, then the fullest. */
export function byConcern(devices: DeviceReport[]): DeviceReport[] {
  return devices
    .map((device) => ({
      device,
      // What can still be saved comes before what is over.
      left: device.timeToOomSeconds ?? Number.MAX_VALUE,
      rank: device.episodes.reduce((least, one) => Math.min(least, rankOf(one)), 99),
      fullness: (peakOf(device.slices)?.highBytes ?? 0) / ceilingOf(device),
    }))
    .sort((a, b) => a.left - b.left || a.rank - b.rank || b.fullness - a.fullness)
    .map(({ device }) => device);
}

/** Those with a finding first, then the largest. */
export function foremostAllocators({ allocators }: Report, most: number): DeviceReport[] {
  const rank = ({ episodes }: DeviceReport): number => Math.min(99, ...episodes.map(rankOf));
  const size = ({ slices }: DeviceReport): number => peakOf(slices)?.highBytes ?? 0;
  return allocators.toSorted((a, b) => rank(a) - rank(b) || size(b) - size(a)).slice(0, most);
}

/** What a report takes from a device's state at the end. */
export function outlookOf(state: Partial<DeviceState> = {}): Usage & Pick<DeviceReport, 'holders'> {
  const { timeToOomSeconds, forecastLimitBytes, growthBytesPerSecond, warmingUp, measuredBytesPerSecond } =
    state;
  return {
    usedBytes: state.usedBytes,
    holders: state.workloads?.map(({ owner, usedBytes }) => ({ name: owner.name, bytes: usedBytes })),
    timeToOomSeconds,
    forecastLimitBytes,
    growthBytesPerSecond,
    warmingUp,
    measuredBytesPerSecond,
  };
}

/** Once its readings have stopped, it has a past and no present: no figure, no forecast and no lasting alert. */
export function silenced(device: DeviceReport, silence: DeviceReport['silence']): DeviceReport {
  const end = device.slices.at(-1)?.to ?? -Infinity;
  const episodes = device.episodes.map((one) =>
    one.to === undefined ? { ...one, to: Math.max(one.from, end), isCutOff: true } : one,
  );
  return { ...device, ...outlookOf(), silence, episodes };
}

/** The `most` that matter most, in their own order. */
export function foremost(devices: DeviceReport[], most: number): DeviceReport[] {
  const kept = new Set(byConcern(devices).slice(0, most));
  return devices.filter((device) => kept.has(device));
}

/** Those that are drawn first, and at full width. */
export function featuredOf(devices: DeviceReport[]): DeviceReport[] {
  if (devices.length === 1) return devices;
  return byConcern(devices)
    .filter(({ episodes }) => episodes.some(isGrave))
    .slice(0, MAX_FEATURED);
}
