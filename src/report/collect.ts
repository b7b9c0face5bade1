// Makes a report of a pipeline's history: a daemon's, or the command's own.
import { isGrowth } from '../model/alert-table.ts';
import { backendOutages, checkDeviceNames, isChosen } from '../model/device-choice.ts';
import { deviceKey, deviceTitle, isNamed, type DeviceRef } from '../model/device.ts';
import type { Incident } from '../model/incident.ts';
import { describeProblem } from '../model/problem.ts';
import type { Readout } from '../model/readout.ts';
import type { DeviceSnapshot, Snapshot } from '../model/snapshot.ts';
import type { DeviceTimeline } from '../model/timeline.ts';
import { neededSeconds } from '../pipeline/setup/judging.ts';
import { mapYielding } from '../system/map-yielding.ts';
import type { Episode, Slice } from '../views/charts/chart.ts';
import { episodesOf, isOom } from '../views/charts/episodes.ts';
import { MAX_COLOURS } from '../views/charts/palette.ts';
import { profileOf, reportersOf } from '../views/charts/profile.ts';
import { timelineStack } from '../views/charts/timeline-stack.ts';
import { allocatorCharts } from './allocator-chart.ts';
import {
  accountsOf,
  outlookOf,
  placeOf,
  silenced,
  spanOf,
  type DeviceReport,
  type Lost,
  type Report,
} from './report.ts';

export type { Report };

export interface Choice {
  rangeSeconds: number;
  /** None chooses every device. */
  devices?: string[];
  /** An OOM is kept for this long, however short the range. */
  oomSeconds?: number;
}

/** A history that is younger than the range is asked for again, since a shorter one comes in finer steps. */
export async function finestHistory(
  source: Pick<Readout, 'history'>,
  rangeSeconds: number,
): Promise<DeviceTimeline[]> {
  const coarse = await source.history({ rangeSeconds, limit: MAX_COLOURS });
  const kept = Math.max(0, ...coarse.map(({ stepSeconds, highBytes }) => stepSeconds * highBytes.length));
  const isCoarse = coarse.some(({ stepSeconds }) => stepSeconds > 1);
  return isCoarse && kept > 0 && kept < rangeSeconds ? finestHistory(source, kept) : coarse;
}

function deviceNote(device: DeviceSnapshot): string {
  const problem = device.problem ?? device.notice;
  return `${deviceTitle(device)}${device.up ? '' : ' does not answer'}${problem ? `: ${describeProblem(problem)}` : ''}`;
}

function notesOf(snapshot: Snapshot, isWanted: (device: DeviceRef) => boolean): string[] {
  const { devices, processesHidden, containerOnly } = snapshot;
  return [
    ...backendOutages(snapshot),
    ...devices.filter((one) => isWanted(one) && (!one.up || one.notice)).map(deviceNote),
    ...(containerOnly ? ['Only this container’s processes are listed'] : []),
    ...(processesHidden && !containerOnly
      ? ['Processes are hidden from gpumem, so owners cannot be named. Run it in the host’s pid namespace']
      : []),
  ];
}

function lostOf(snapshot: Snapshot, names: string[]): Lost[] {
  const { backends, devices, paused } = snapshot;
  if (paused) return [];
  const unseen = backends.filter(
    ({ backend, up }) => up === false && !devices.some((one) => one.backend === backend),
  );
  return [
    ...devices
      .filter((device) => !device.up && isChosen(device, names))
      .map((one) => ({
        title: deviceTitle(one),
        place: placeOf(one),
        problem: one.problem,
        note: deviceNote(one),
      })),
    ...(names.length > 0 && devices.length > 0 ? [] : unseen).map((one) => ({
      title: `the ${one.backend} backend`,
      problem: one.problem,
      note: backendOutages({ ...snapshot, backends: [one] }).join(),
    })),
  ];
}

function silenceOf({ paused }: Snapshot, device: DeviceSnapshot | undefined): DeviceReport['silence'] {
  if (paused) return 'paused';
  if (device?.usedBytes !== undefined) return undefined;
  return device?.up === false ? 'down' : device?.asleep ? 'asleep' : 'no reading';
}

/** Of what a pipeline knew at one moment. Throws a UsageError if the device is not there. */
export async function historyReport(
  { snapshot, history, events }: Pick<Incident, 'snapshot' | 'history' | 'events'>,
  { rangeSeconds, devices: names = [], oomSeconds = 0 }: Choice,
): Promise<Report> {
  const isWanted = (device: DeviceRef): boolean => isChosen(device, names);
  // A device that has gone may still have a history.
  checkDeviceNames(
    snapshot,
    names.filter((name) => !history.some((one) => isNamed(one, name))),
  );

  const since = snapshot.time - rangeSeconds;
  const timelines = history.filter(isWanted);
  const distinct = new Map(timelines.map((timeline) => [deviceKey(timeline), timeline]));
  const allocators: DeviceReport[] = [];
  const inRange = (slices: Slice[]): Slice[] => {
    // The newest step is not over yet.
    const last = slices.at(-1);
    if (last && last.to > snapshot.time) last.to = Math.max(snapshot.time, Math.min(last.to, last.from + 1));
    // The history of a device that stopped answering ends when it did, which may be before the range.
    return slices.filter(({ to }) => to > since);
  };
  const isRecent = (one: Episode): boolean =>
    (one.to ?? Infinity) >= since || (isOom(one) && one.from >= snapshot.time - oomSeconds);
  const devices = await mapYielding(distinct, ([key, timeline]): DeviceReport => {
    const live = snapshot.devices.find((one) => deviceKey(one) === key);
    const resolutions = timelines.filter((one) => deviceKey(one) === key);
    const { bands, slices } = timelineStack(...resolutions);
    const read: DeviceReport = {
      title: deviceTitle(timeline),
      place: placeOf(timeline),
      model: timeline.model,
      isHost: timeline.backend === 'host',
      capacityBytes: timeline.capacityBytes,
      bands,
      slices: inRange(slices),
      episodes: episodesOf(timeline, events, snapshot.alerts),
      ...outlookOf(live),
      accounts: live && accountsOf([...live.workloads, ...(live.pastWorkloads ?? [])]),
    };
    const silence = silenceOf(snapshot, live);
    const device = silence ? silenced(read, silence) : read;
    device.episodes = device.episodes.filter(isRecent);
    for (const chart of allocatorCharts(resolutions, device.episodes))
      allocators.push({ ...chart, slices: inRange(chart.slices) });
    return device;
  });
  const { from, to } = spanOf(devices, snapshot.time);
  const drivers = new Set(
    timelines.flatMap(({ driverVersion }) => (driverVersion ? `driver ${driverVersion}` : [])),
  );
  return {
    subject: snapshot.hostname,
    facts: [...drivers, `gpumem ${snapshot.version}`],
    demo: snapshot.demo,
    from,
    to: Math.max(to, snapshot.time),
    clock: { kind: 'utc', origin: from },
    thresholds: snapshot.thresholds,
    devices,
    allocators: allocators.filter(({ slices }) => slices.length > 0),
    profiles: reportersOf(snapshot.devices.filter(isWanted)).map((one) => ({
      ...profileOf(one, snapshot.time),
      place: placeOf(one.device),
    })),
    hasFinding: devices.some(({ episodes }) => episodes.some(({ kind }) => isGrowth({ alert: kind }))),
    judged:
      devices.some(({ slices }) => slices.length > 0) &&
      (devices.some(({ warmingUp }) => warmingUp === false) ||
        to - Math.min(from, snapshot.exporter.startTime) >= neededSeconds(snapshot)),
    neededSeconds: neededSeconds(snapshot),
    paused: snapshot.paused,
    lost: lostOf(snapshot, names),
    notes: notesOf(snapshot, isWanted),
  };
}

export async function collectReport(source: Readout, choice: Choice): Promise<Report> {
  const history = await finestHistory(source, choice.rangeSeconds);
  const [snapshot, events] = await Promise.all([source.snapshot(), source.events()]);
  return historyReport({ snapshot, history, events }, choice);
}
