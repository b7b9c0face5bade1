// What a daemon answers and a bundle holds. A kind is any text, since a newer gpumem has more of them.
import * as v from 'valibot';
import {
  ALLOCATOR_FIELDS,
  LEAK_FIELDS,
  MODEL_FIELDS,
  OOM_FIELDS,
  optional,
  PROCESS_FIELDS,
  SCOPE_FIELDS,
  VERSION_FIELDS,
} from '../model/client-schema.ts';
import { boolean, list, number, object, text, type Schema } from '../model/schema.ts';

/** Fields of one type, by their names with blanks between. */
const all = (schema: Schema, names: string): v.ObjectEntries => v.entriesFromList(names.split(' '), schema);
/** JSON writes a figure that is not finite as null. */
const maybe = (schema: Schema, names: string): v.ObjectEntries => all(optional(schema), names);

const isTime = (seconds: number): boolean => Math.abs(seconds) < 1e11;
const time = v.pipe(number, v.check(isTime, 'must be a time'));
const owner = object({ name: text, ...maybe(text, 'namespace pod container slurmJob unit user') });
const problem = object({ cause: text, cure: v.optional(text) });
const oom = v.optional(object({ ...OOM_FIELDS, message: text, scopes: list(text) }));
const place = { gpu: text, uuid: text, mig: v.optional(text) };
const product = maybe(text, 'vendor model driverVersion pciBusId migUuid');
const identity = {
  ...place,
  ...all(text, 'backend memory'),
  ...product,
  ...maybe(boolean, 'migParent numa'),
};
const subject = { device: v.optional(object(place)), owner: v.optional(owner), message: text };
const evidence = object({
  ...maybe(number, 'usedBytes capacityBytes unattributedBytes pid thresholdPercent processBytes'),
  ...maybe(number, 'grewBytes grewSeconds growthBytesPerSecond timeToOomSeconds growingProcesses'),
  ...maybe(number, 'bytesPerStep limitBytes retries retrySeconds requestedBytes freeBytes'),
  ...maybe(number, 'allocatedBytes cachedBytes othersBytes neighbourBytes neighbourGainBytes'),
  ...maybe(text, 'processName scope trend site neighbour limitSource'),
  grewSince: v.optional(time),
  leaks: optional(list(object(LEAK_FIELDS))),
  fastestProcesses: v.optional(list(object({ pid: v.optional(number), growthBytesPerSecond: number }))),
  ...maybe(boolean, 'mayBeLoad insideAllocator outsideAllocator warmingUp'),
});
const verdict = {
  ...maybe(text, 'cause culprit'),
  otherCauses: optional(list(text)),
  breakdown: optional(
    object(
      maybe(number, 'weightsBytes gradientsBytes optimizerBytes otherTensorsBytes cacheBytes outsideBytes'),
    ),
  ),
};
const occurrence = { ...subject, device: object(place), evidence };

const client = object({
  ...ALLOCATOR_FIELDS,
  ...PROCESS_FIELDS,
  ...maybe(number, 'overheadBytes growthBytesPerSecond'),
  framework: text,
  models: list(object({ ...MODEL_FIELDS, name: text })),
  scopes: list(object({ ...SCOPE_FIELDS, name: text })),
  lastCleanup: v.optional(object({ time, freedBytes: number })),
});
const usage = {
  ...maybe(number, 'usedBytes peakBytes growthBytesPerSecond timeToOomSeconds'),
  ...maybe(number, 'measuredBytesPerSecond forecastLimitBytes'),
  ...maybe(boolean, 'warmingUp'),
};
const holders = {
  workloads: list(object({ owner, ...usage })),
  processes: list(object({ pid: number, name: text, owner, ...usage, client: v.optional(client) })),
};
const workloadTotals = {
  owner,
  ...usage,
  ...maybe(number, 'byteSeconds idleByteSeconds idleSeconds lifetimePeakBytes utilizationRatio limitBytes'),
  ...maybe(text, 'podUid containerId user limitSource'),
  ...maybe(time, 'countedSince endTime'),
  ...maybe(boolean, 'idle'),
};
const device = object({
  ...identity,
  ...usage,
  ...holders,
  workloads: list(object(workloadTotals)),
  pastWorkloads: v.optional(list(object(workloadTotals))),
  ...maybe(number, 'totalBytes freeBytes reservedBytes unattributedBytes otherContainersBytes'),
  ...maybe(number, 'processListAgeSeconds processCount omittedProcesses omittedWorkloads'),
  ...maybe(number, 'utilizationRatio temperatureCelsius powerWatts eccCorrected eccUncorrected eccDeferred'),
  ...maybe(problem, 'problem notice'),
  up: boolean,
  asleep: v.optional(boolean),
  sampleTime: v.optional(time),
  xids: list(object({ xid: number, count: number, lastTime: time })),
  ooms: v.optional(object(all(number, 'confirmed suspected'))),
  lastOoms: v.optional(list(object({ owner, certainty: text, time, ...maybe(text, 'cause culprit') }))),
});
const backend = object({
  backend: text,
  up: v.optional(boolean),
  problem: v.optional(problem),
  ...all(number, 'probeRestarts stuckProbes'),
  ...maybe(time, 'sampleDurationSeconds lastSampleTime'),
});
const exporter = object({
  startTime: time,
  clientSocket: v.optional(text),
  clients: v.optional(
    object({
      connected: number,
      dropped: list(object({ reason: text, count: number })),
      cpuOnly: optional(list(object({ pid: number, name: text, frameworks: list(text) }))),
    }),
  ),
  otlpExports: v.optional(object(all(number, 'success failure'))),
  incidents: v.optional(list(object({ id: text, time, device: object(place), owner: v.optional(owner) }))),
});
const setup = object({
  system: object({
    ...all(text, 'platform arch kernel node'),
    ...all(number, 'cpus memoryBytes'),
    uid: v.optional(number),
    nvidiaModule: v.optional(text),
  }),
  owners: object({
    namedContainers: number,
    hasPods: boolean,
    ...maybe(problem, 'pidsProblem podNamesProblem'),
  }),
  settings: list(object({ name: text, value: v.union([text, number], 'must be text or a number') })),
  unusedBackends: list(object({ backend: text, problem })),
});

export const SNAPSHOT = object({
  time,
  ...all(text, 'version hostname'),
  ...all(boolean, 'demo paused processesHidden'),
  ...maybe(boolean, 'containerOnly'),
  thresholds: object(all(number, 'warningPercent criticalPercent')),
  backends: list(backend),
  devices: list(device),
  alerts: list(object({ alert: text, since: time, cure: optional(text), ...occurrence })),
  alertTotals: list(object({ alert: text, count: number })),
  exporter,
  setup: v.optional(setup),
  python: v.optional(object({ versions: object(VERSION_FIELDS), cpuOnly: list(text) })),
});

const envelope = all(list(v.nullable(number)), 'lowBytes highBytes');
const processRef = { pid: v.optional(number), name: v.optional(text) };
const holderTimeline = object({
  owner,
  ...envelope,
  ...processRef,
  ended: v.optional(boolean),
  ...maybe(object(envelope), 'allocated reserved'),
  ...maybe(number, 'limitBytes'),
});
export const TIMELINE = object({
  ...identity,
  // A history that was trimmed by hand needs neither.
  ...maybe(text, 'backend memory'),
  ...envelope,
  ...all(list(holderTimeline), 'workloads processes'),
  otherContainers: v.optional(object(envelope)),
  start: time,
  stepSeconds: v.pipe(time, v.gtValue(0, 'must be above 0')),
  capacityBytes: v.optional(number),
});
export const HISTORY = object({ devices: list(TIMELINE) });

export const EVENTS = object({
  events: list(
    object({ event: text, time, ...maybe(text, 'alert certainty cure'), oom, ...verdict, ...occurrence }),
  ),
});
export const HOLDERS = object({
  devices: list(object({ ...place, time, ...maybe(number, 'usedBytes capacityBytes'), ...holders })),
});
export const FINDINGS = object({
  findings: list(object({ ...all(text, 'severity kind cure'), ...subject })),
});
export const MANIFEST = object({
  ...all(text, 'kind hostname'),
  ...subject,
  time,
  oom,
  ...verdict,
  evidence: optional(evidence),
  framework: optional(text),
  versions: object({ ...VERSION_FIELDS, ...all(text, 'gpumem node kernel'), driver: v.optional(text) }),
  files: list(text),
});
