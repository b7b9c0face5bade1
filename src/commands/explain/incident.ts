// The OOM of an incident bundle. One that was written with no cause is judged from its history.
import { judgeOom } from '../../analysis/oom/judge.ts';
import type { Scene } from '../../analysis/oom/scene.ts';
import { driverTrend, JUST_BEFORE_SECONDS, justTaken, type Cell } from '../../analysis/oom/trend.ts';
import { deviceKey } from '../../model/device.ts';
import type { Evidence } from '../../model/evidence.ts';
import type { Incident } from '../../model/incident.ts';
import { parseKnownOom, type OomMessage } from '../../model/oom-message.ts';
import type { DeviceTimeline, Envelope } from '../../model/timeline.ts';
import { readBundle } from '../../records/read-bundle.ts';
import type { ExplainedOom, Findings } from './result.ts';

function cellsOf({ start, stepSeconds }: DeviceTimeline, envelope: Envelope | undefined): Cell[] {
  return (envelope?.lowBytes ?? []).flatMap((lowBytes, at) =>
    typeof lowBytes === 'number'
      ? { time: start + at * stepSeconds, lowBytes, highBytes: envelope?.highBytes[at] ?? lowBytes }
      : [],
  );
}

function sceneIn(
  { manifest: { owner, time }, holders: [place], history }: Incident,
  evidence: Evidence,
): Scene | undefined {
  if (!place) return undefined;
  const timelines = history.filter((one) => deviceKey(one) === deviceKey(place));
  const historiesOf = (pid: number | undefined): Cell[][] =>
    timelines.map((one) =>
      cellsOf(
        one,
        one.processes.find((process) => process.pid === pid),
      ),
    );
  const finest = timelines.at(-1);
  const watchedSince = (finest && cellsOf(finest, finest)[0]?.time) ?? Infinity;
  const processes = place.processes.map(({ pid, owner: { name }, usedBytes = 0 }) => {
    const cells = historiesOf(pid).at(-1) ?? [];
    const isNew = (cells[0]?.time ?? -Infinity) > Math.max(watchedSince, time - JUST_BEFORE_SECONDS);
    const gainBytes = isNew ? usedBytes : justTaken(cells, usedBytes, time);
    return { pid, owner: name, isOwn: name === owner?.name, usedBytes, gainBytes };
  });
  const victim = processes.find(({ pid }) => pid === evidence.pid) ?? processes.find(({ isOwn }) => isOwn);
  const { usedBytes = place.usedBytes } = evidence;
  if (!victim) return { usedBytes, capacityBytes: place.capacityBytes, processes: [] };
  return {
    usedBytes,
    capacityBytes: place.capacityBytes,
    processes,
    outside: driverTrend(historiesOf(victim.pid)),
  };
}

/** Those among the events of a bundle that was written for something else, such as a diagnosis. */
function earlierOoms({ events }: Incident): ExplainedOom[] {
  return events
    .filter(({ event }) => event === 'oom')
    .map(({ cause, otherCauses, culprit, evidence, breakdown, oom, device, message: sentence }) => {
      const message = oom && parseKnownOom(oom.message);
      const verdict = cause
        ? { cause, otherCauses, culprit, evidence, breakdown }
        : { cause: 'unknown' as const, evidence };
      return { message, gpu: device.gpu, oom, sentence, verdict };
    });
}

export function explainIncident(folder: string): Findings {
  const incident = readBundle(folder);
  const {
    kind,
    cause,
    otherCauses,
    culprit,
    evidence = {},
    breakdown,
    oom,
    device,
    framework,
  } = incident.manifest;
  if (kind !== 'confirmed_oom' && kind !== 'suspected_oom') return { ooms: earlierOoms(incident) };
  const parsed = oom && parseKnownOom(oom.message);
  const message: OomMessage | undefined = framework ? { framework } : parsed;
  const found = { message, gpu: device?.gpu, oom, sentence: incident.manifest.message };
  if (cause) return { ooms: [{ ...found, verdict: { cause, otherCauses, culprit, evidence, breakdown } }] };
  const event = incident.events.findLast(({ event }) => event === 'oom');
  // A printed message is about a GPU, even where only the host was read.
  const isOfDevice = device?.gpu !== 'host' || kind === 'suspected_oom';
  const scene = isOfDevice ? sceneIn(incident, event?.evidence ?? {}) : undefined;
  // A suspected OOM was suspected because it grew.
  if (scene && kind === 'suspected_oom' && scene.outside?.trend !== 'rising')
    scene.outside = { trend: 'unclear' };
  return { ooms: [{ ...found, verdict: judgeOom({ message, scene, oom }) }] };
}
