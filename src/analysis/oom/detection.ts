// When a process has run out of memory: by its own word, or by how it vanished.
import type { DeviceEvent } from '../../model/alert.ts';
import type { ClientOom, ClientState } from '../../model/client.ts';
import { parseKnownOom } from '../../model/oom-message.ts';
import { UNKNOWN_OWNER, type Owner, type ProcessIdentity } from '../../model/owner.ts';
import { POLICY_SOURCE } from '../../model/policy.ts';
import type { ProcessList } from '../../model/reading.ts';
import { largestFirst, type Gone, type Holder } from '../holders/holders.ts';
import { JUST_TAKEN_SHARE } from './cause.ts';
import { judgeOom } from './judge.ts';
import { sceneOf, type Victim, type SceneSource } from './scene.ts';
import { JUST_BEFORE_SECONDS } from './trend.ts';

/** The allocation that fails can be large: real jobs have run out at 88%. */
const NEARLY_FULL_SHARE = 0.85;
/** A victim that was level is suspected only on a fuller device, since healthy jobs end too. */
const SQUEEZED_SHARE = 0.95;
/** A device has no room for a level job with less free than this share of it, and this share of the job. */
const NO_ROOM = { ofDevice: 0.02, ofVictim: 0.25 };
/** A job that failed takes up to this long to leave. */
const LEAVING_SECONDS = 30;
/** What holds less is a context alone, such as a health check's. */
const LEAST_VICTIM_SHARE = 0.01;
/** A process that goes this soon after an OOM that it reported has died of that one. */
const SAME_OOM_SECONDS = 10 * 60;

export type LocalEvent = Omit<DeviceEvent, 'time' | 'device'>;

export interface OomSender {
  pid: number;
  identity: ProcessIdentity;
  /** Its last report. */
  client?: ClientState;
}

const victimOf = (pid: number | undefined, { name }: Owner): Victim => ({
  pid,
  isOwn: (process) => process.pid === pid || process.identity?.owner.name === name,
});

export function confirmedOom(
  device: SceneSource,
  list: ProcessList | undefined,
  { pid, identity: { name, owner }, client }: OomSender,
  oom: ClientOom,
): LocalEvent {
  const scene = sceneOf(device, list, victimOf(pid, owner));
  // Under another pid, the victim may be any of those that have no name.
  if (!scene.processes.some(({ isOwn }) => isOwn))
    scene.processes = scene.processes.filter((one) => one.owner !== UNKNOWN_OWNER.name);
  const verdict = judgeOom({ message: parseKnownOom(oom.message), scene, oom, client });
  const evidence = { ...verdict.evidence, pid, processName: name };
  return {
    event: 'oom',
    certainty: 'confirmed',
    owner,
    ...verdict,
    evidence,
    oom,
    versions: client?.versions,
  };
}

/**
 * Healthy jobs also end beside a server that has taken what was left. So the room must have been gone, or have
 * halved as the job ended. A client would most likely have told its OOM, so with one it takes both.
 */
function lookedSqueezed(device: SceneSource, { series, allocator }: Holder, peakBytes: number): boolean {
  const { capacityBytes = Infinity } = device;
  const freeBytes = capacityBytes - peakBytes;
  const hadNoRoom =
    freeBytes <= Math.min(NO_ROOM.ofDevice * capacityBytes, NO_ROOM.ofVictim * series.peakBytes);
  const before = series.lastTime - LEAVING_SECONDS;
  const { low } = device.series.history.read(1, before - JUST_BEFORE_SECONDS, before);
  const lostBytes = peakBytes - (low.findLast((bytes) => !Number.isNaN(bytes)) ?? 0);
  const hasHalved = lostBytes >= freeBytes;
  return allocator ? hadNoRoom && hasHalved : hadNoRoom || hasHalved;
}

/** A share may not be enforced, so a mere climb does not do: it takes a leak that ended right under it. */
function leakedToLimit({ shares, leakCauses }: SceneSource, { owner, series }: Holder): boolean {
  const share = shares.get(owner.name);
  if (share?.source !== POLICY_SOURCE || !series.growth) return false;
  const isLeak = leakCauses.some((cause) => cause.owner?.name === owner.name && !cause.isExpected);
  const heldBytes = share.workload.series.peakBytes;
  return isLeak && heldBytes >= SQUEEZED_SHARE * share.bytes && heldBytes <= share.bytes;
}

/**
 * From outside, an OOM is a process that is gone from a nearly full device, while it was still growing or just
 * after another had filled the device. `list` is the last that had it, and `peakBytes` the device's recent peak.
 */
export function suspectedOom(
  device: SceneSource,
  list: ProcessList,
  gone: Gone,
  peakBytes: number,
): LocalEvent | undefined {
  const { capacityBytes = Infinity, leakCauses } = device;
  if (gone.processes.length === 0) return undefined;
  // Also its neighbours, such as the other ranks of its job, go down with it.
  const hasReported = ({ ranOutAt = -Infinity, series }: Holder): boolean =>
    series.lastTime - ranOutAt < SAME_OOM_SECONDS;
  if (gone.processes.some(hasReported)) return undefined;
  const suspect = ({ owner, process, series }: Holder): LocalEvent => {
    const scene = sceneOf(device, list, victimOf(process?.pid, owner));
    const verdict = judgeOom({ scene: { ...scene, usedBytes: peakBytes } });
    const who = { pid: process?.pid, processName: process?.name, processBytes: series.peakBytes };
    return {
      event: 'oom',
      certainty: 'suspected',
      owner,
      ...verdict,
      evidence: { ...verdict.evidence, ...who },
    };
  };
  const stopped = gone.processes.find((one) => leakedToLimit(device, one));
  if (stopped) return suspect(stopped);
  if (peakBytes < NEARLY_FULL_SHARE * capacityBytes) return undefined;
  const hasEnded = ({ owner }: Holder): boolean => gone.workloads.some(({ key }) => key === owner.name);
  // Of workers that pile up, one may come and go: the leak has ended only if its workload has.
  const wasGrowing = (one: Holder): boolean =>
    one.series.growth !== undefined ||
    one.series.isClimbing ||
    (hasEnded(one) && leakCauses.some(({ owner }) => owner?.name === one.owner.name));
  // A small job beside a full and flat server also grows until it is done, and fills nothing.
  const filledIt = ({ series }: Holder): boolean => series.peakBytes >= capacityBytes - peakBytes;
  const grower = gone.processes.find((one) => filledIt(one) && wasGrowing(one));
  if (grower) return suspect(grower);

  const [largest] = gone.processes.filter(hasEnded).sort(largestFirst);
  const isCandidate = (largest?.usedBytes ?? 0) >= LEAST_VICTIM_SHARE * capacityBytes;
  if (!largest || !isCandidate || peakBytes < SQUEEZED_SHARE * capacityBytes) return undefined;
  if (!lookedSqueezed(device, largest, peakBytes)) return undefined;
  const event = suspect(largest);
  const stays = !gone.workloads.some(({ key }) => key === event.culprit);
  const wasSqueezed = (event.evidence.neighbourGainBytes ?? 0) >= JUST_TAKEN_SHARE * capacityBytes;
  return event.culprit && stays && wasSqueezed ? event : undefined;
}
