// Turns the command's out-of-memory messages into explanations and bundles.
import { resolve } from 'node:path';
import type { OomSender } from '../../analysis/oom/detection.ts';
import { judgeOom, type OomFacts } from '../../analysis/oom/judge.ts';
import type { Scene } from '../../analysis/oom/scene.ts';
import type { DeviceEvent } from '../../model/alert.ts';
import type { ClientOom } from '../../model/client.ts';
import { byPlace, deviceKey, deviceRef, isNamed, type DeviceRef } from '../../model/device.ts';
import type { Incident } from '../../model/incident.ts';
import {
  ANY_PROGRAM,
  mergeMessages,
  parseKnownOom,
  parseOomMessage,
  type OomMessage,
} from '../../model/oom-message.ts';
import { toProblem } from '../../model/problem.ts';
import type { OomReport } from './result.ts';
import { bundleFiles, writeBundle } from '../../records/bundle.ts';
import { incidentId } from '../../records/incident-store.ts';
import { incidentSummary } from '../../views/incident-summary.ts';
import { explainOom } from '../../views/oom-cause.ts';
import { oomSentence } from './summary.ts';
import type { Pipeline } from '../../pipeline/pipeline.ts';
import type { DeviceMeter, Meter } from './meter.ts';

/** A framework prints one failure in several lines, and each rank prints its own. */
const ONE_FAILURE_MS = 2000;
const MAX_MESSAGES = 16;
/** After a rank has failed, the others fail on their own devices within this time. */
const ONE_JOB_MS = 60_000;
/** A framework's figure for a card leaves out what the driver keeps. */
const SAME_SIZE_WITHIN = 0.07;

interface Failure extends Omit<OomFacts, 'message'>, Pick<OomReport, 'place' | 'ownPids'> {
  /** They are read when it is saved, since the lines that follow a message add to it. */
  messages: [OomMessage, ...OomMessage[]];
  event?: DeviceEvent;
  incident: Incident;
  at: number;
  /** The client reported it, and its traceback may be printed much later. */
  awaitsTraceback?: boolean;
  saved?: Promise<OomReport>;
}

const isRecent = ({ at }: Failure): boolean => performance.now() - at < ONE_FAILURE_MS;

function isNumbered({ identity }: DeviceMeter, ordinal: number | undefined): boolean {
  if (ordinal === undefined) return false;
  const visible = process.env.CUDA_VISIBLE_DEVICES ?? process.env.HIP_VISIBLE_DEVICES;
  const name = visible?.split(',')[ordinal]?.trim() ?? String(ordinal);
  return isNamed(identity, name) || identity.gpu === `amd${name}` || identity.migUuid === name;
}

/** The program numbers devices in its own way, so where its memory was counts for more. */
function likelyDevice(meter: Meter, { totalBytes, ordinal }: OomMessage): DeviceMeter | undefined {
  const free = (device: DeviceMeter): number => device.justBefore()?.memory?.freeBytes ?? Number.MAX_VALUE;
  const clues: ((device: DeviceMeter) => boolean)[] = [
    ({ identity }) => identity.backend !== 'host',
    (device) => (device.justBefore()?.own.length ?? 0) > 0,
    (device) =>
      Math.abs((device.justBefore()?.memory?.totalBytes ?? 0) / (totalBytes ?? NaN) - 1) < SAME_SIZE_WITHIN,
    (device) => isNumbered(device, ordinal),
  ];
  const devices = [...meter.devices.values()];
  const left = clues.reduce((some, clue) => (some.some(clue) ? some.filter(clue) : some), devices);
  return left.toSorted((a, b) => free(a) - free(b) || byPlace(a.identity, b.identity))[0];
}

/** The host's memory says nothing of a GPU's, and a command that was never seen may itself be among the others. */
function usablePart(scene: Scene, device: DeviceMeter, reported?: OomMessage): Scene | undefined {
  if (device.identity.backend === 'host') {
    const capacityBytes = reported?.framework === ANY_PROGRAM ? scene.capacityBytes : undefined;
    return reported && { processes: [], inside: scene.inside, capacityBytes };
  }
  const wasThereBefore = device.whole.firstBytes >= (1 - SAME_SIZE_WITHIN) * (scene.usedBytes ?? 0);
  return wasThereBefore || scene.processes.some(({ isOwn }) => isOwn) ? scene : { ...scene, processes: [] };
}

/** A program may catch many failures and go on, so only the first and the last are kept. */
export class OomRecorder {
  private first: Failure | undefined;
  private last: Failure | undefined;

  constructor(
    private readonly pipeline: Pick<Pipeline, 'occupancy' | 'oomScene' | 'captureIncident'>,
    private readonly meter: Meter,
    private readonly folder: string,
  ) {}

  addPrinted(message: OomMessage): void {
    const { last } = this;
    const isItsTraceback =
      last?.awaitsTraceback && last.messages[0].requestedBytes === message.requestedBytes;
    if (!last || !(isItsTraceback || isRecent(last)))
      return this.add(this.capture(message, likelyDevice(this.meter, message)));
    last.awaitsTraceback = false;
    if (last.messages.length < MAX_MESSAGES) last.messages.push(message);
  }

  addReported(oom: ClientOom, { pid, device, client }: OomSender & { device?: DeviceRef }): void {
    const message = parseOomMessage(oom.message);
    const { last } = this;
    const isSame = last && isRecent(last);
    // Of ranks that fail together, the first is the cause.
    if (isSame && last.oom) return;
    const meter = device
      ? this.meter.devices.get(deviceKey(device))
      : message && likelyDevice(this.meter, message);
    const failure = { ...this.capture(parseKnownOom(oom.message), meter, pid), oom, client };
    if (isSame) Object.assign(last, failure, { messages: [...failure.messages, ...last.messages] });
    else this.add({ ...failure, awaitsTraceback: true });
  }

  private add(failure: Failure): void {
    const { last } = this;
    const isElsewhere = last?.place && failure.place && deviceKey(last.place) !== deviceKey(failure.place);
    if (isElsewhere && failure.at - last.at < ONE_JOB_MS) return;
    this.last = failure;
    if (this.first) return;
    this.first = failure;
    // A job may hang after it, until it is killed with us.
    setTimeout(() => void (failure.saved ??= this.write(failure)), ONE_FAILURE_MS);
  }

  async finish(): Promise<OomReport[]> {
    const failures = [...new Set([this.first, this.last])].filter((one) => one !== undefined);
    return Promise.all(failures.map((failure) => (failure.saved ??= this.write(failure))));
  }

  private capture(message: OomMessage, device: DeviceMeter | undefined, senderPid?: number): Failure {
    const { pipeline } = this;
    const [time, at] = [Date.now() / 1000, performance.now()];
    const moment = device?.justBefore();
    const place = device && moment && pipeline.occupancy(device.identity, moment.list);
    const messages: Failure['messages'] = [message];
    if (!place)
      return {
        at,
        messages,
        ownPids: [],
        incident: pipeline.captureIncident('confirmed_oom', { time, message: '' }),
      };
    const ownPids = moment.own.map(({ pid }) => pid);
    const ours = place.processes.filter(({ pid }) => ownPids.includes(pid));
    const victim = ours.find(({ pid }) => pid === senderPid) ?? ours[0];
    const isOwn = ({ pid }: { pid: number }): boolean => ownPids.includes(pid);
    const seen = pipeline.oomScene(place, moment.list, { pid: victim?.pid ?? senderPid, isOwn });
    const usedBytes = moment.memory?.usedBytes;
    const scene =
      seen && usablePart({ ...seen, usedBytes }, device, senderPid === undefined ? undefined : message);
    const event: DeviceEvent = {
      event: 'oom',
      certainty: 'confirmed',
      time,
      device: deviceRef(place),
      owner: victim?.owner,
      evidence: { pid: victim?.pid },
    };
    const incident = pipeline.captureIncident('confirmed_oom', { ...event, message: '' });
    incident.holders[0] = place;
    return { at, messages, place, ownPids, scene, event, incident };
  }

  private async write(failure: Failure): Promise<OomReport> {
    const { messages, place, ownPids, oom, event, incident } = failure;
    const message = messages.reduce(mergeMessages);
    const verdict = judgeOom({ ...failure, message });
    Object.assign(verdict.evidence, event?.evidence);
    const report: OomReport = { message, place, ownPids, verdict, oom };
    const words = { message: oomSentence(report) };
    Object.assign(incident.manifest, words, verdict, { oom, framework: message.framework });
    incident.manifest.versions = { ...failure.client?.versions, ...incident.manifest.versions };
    if (event) incident.events.push({ ...event, ...verdict, ...words, cure: explainOom(verdict).cure });
    const path = resolve(this.folder, `gpumem-${incidentId(incident.manifest)}-${process.pid}`);
    try {
      await writeBundle(path, bundleFiles(incident, { 'summary.txt': incidentSummary(incident) }));
      report.bundle = `The incident is in ${path}`;
    } catch (error) {
      report.bundle = `Cannot write the incident: ${toProblem(error).cause}. Choose a folder with --incident-dir`;
    }
    return report;
  }
}
