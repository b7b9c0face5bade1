// Pairs the devices and figures of two runs, and holds their peaks to a limit.
import { byPlace } from '../../model/device.ts';
import { PART_NAMES } from '../../views/client-words.ts';
import { Figures, PEAKS, type Figure, type Kind, type Measured } from './measured.ts';

export interface MaxIncrease {
  share?: number;
  bytes?: number;
}

/** `compare --format json` gives these with their keys in snake case. */
export interface Change extends Omit<Figure, 'bytes'> {
  beforeBytes?: number;
  afterBytes?: number;
  exceeded: boolean;
}

export interface DeviceChanges {
  /** Its name in each file. */
  before?: string;
  after?: string;
  changes: Change[];
}

export interface Comparison {
  devices: DeviceChanges[];
  /** Left out where there is no limit. */
  verdict?: 'exceeded' | 'unchecked' | 'kept';
}

const ORDER: Kind[] = [...PEAKS, 'part', 'scope'];
export const WHOLE = 'all';

/** A job gets whichever GPUs are free, so they are paired in their order. */
function pairs(before: Figures, after: Figures): (string | undefined)[][] {
  const [first = [], second = []] = [before, after].map(({ devices }) => {
    const names = [...devices.keys()].sort((a, b) => byPlace({ gpu: a, uuid: a }, { gpu: b, uuid: b }));
    // A recording of `run` has every device, and processes only on those that the command used.
    const used = names.filter((name) =>
      [...(devices.get(name)?.values() ?? [])].some(({ kind }) => kind !== 'used'),
    );
    return used.length > 0 ? used : names;
  });
  const isGpu = (name: string): boolean => name !== 'host';
  const isSameCount = first.filter(isGpu).length === second.filter(isGpu).length;
  const isFixed = (name: string): boolean =>
    !isGpu(name) || (!isSameCount && first.includes(name) && second.includes(name));
  const [from = [], to = []] = [first, second].map((names) => names.filter((name) => !isFixed(name)));
  const partner = (name: string): string | undefined =>
    isFixed(name) ? second.find((other) => other === name) : to[from.indexOf(name)];
  const paired = first.map((name) => [name, partner(name)]);
  return [
    ...paired,
    ...second.filter((name) => !paired.some(([, one]) => one === name)).map((name) => [undefined, name]),
  ];
}

const isPeak = ({ kind }: Change): boolean => kind !== 'part' && kind !== 'scope';
const isInBoth = ({ beforeBytes, afterBytes }: Change): boolean =>
  beforeBytes !== undefined && afterBytes !== undefined;

const placeOfPart = ({ kind, name = '' }: Change): number =>
  kind === 'part' ? Object.values(PART_NAMES).indexOf(name) : 0;

function changesOf(before = new Map<string, Figure>(), after = new Map<string, Figure>()): Change[] {
  return [...new Map([...before, ...after])]
    .map(([key, { kind, name }]) => ({
      ...{ kind, name, beforeBytes: before.get(key)?.bytes, afterBytes: after.get(key)?.bytes },
      exceeded: false,
    }))
    .sort((a, b) => ORDER.indexOf(a.kind) - ORDER.indexOf(b.kind) || placeOfPart(a) - placeOfPart(b));
}

/** The whole device counts only where nothing nearer is known, since it has the neighbours too. */
function judged({ changes }: DeviceChanges): Change[] {
  const peaks = changes.filter((one) => isPeak(one) && isInBoth(one));
  return peaks.length > 1 ? peaks.filter(({ kind }) => kind !== 'used') : peaks;
}

/** A summary that names no device has only its own peak. */
function figuresOf(runs: Measured[]): Figures[] {
  if (runs.every(({ figures }) => figures.devices.size > 0)) return runs.map(({ figures }) => figures);
  return runs.map(({ totalBytes }) => {
    const figures = new Figures();
    figures.add(WHOLE, 'total', totalBytes);
    return figures;
  });
}

export function compareRuns(runs: [Measured, Measured], maxIncrease?: MaxIncrease): Comparison {
  const [first, second] = figuresOf(runs) as [Figures, Figures];
  const devices: DeviceChanges[] = pairs(first, second).map(([before, after]) => ({
    before,
    after,
    changes: changesOf(first.devices.get(before ?? ''), second.devices.get(after ?? '')),
  }));
  if (!maxIncrease) return { devices };
  const { share = 0, bytes = 0 } = maxIncrease;
  const peaks = devices.flatMap(judged);
  const isOnGpu = ({ after }: DeviceChanges): boolean => after !== undefined && after !== 'host';
  const hasBoth = devices.some((one) => isOnGpu(one) && judged(one).length > 0);
  // A GPU that only the second run uses rose from nothing.
  const added = devices.filter((one) => hasBoth && isOnGpu(one) && one.before === undefined);
  for (const one of [...peaks, ...added.flatMap(({ changes }) => changes.filter(isPeak).slice(0, 1))]) {
    const { beforeBytes = 0, afterBytes = 0 } = one;
    one.exceeded = afterBytes - beforeBytes > Math.round(bytes + share * beforeBytes);
  }
  if (devices.some(({ changes }) => changes.some(({ exceeded }) => exceeded)))
    return { devices, verdict: 'exceeded' };
  const isUnseen = (one: DeviceChanges): boolean =>
    isOnGpu(one) && judged(one).length === 0 && !added.includes(one);
  const isChecked = peaks.length > 0 && !devices.some(isUnseen) && runs[1].doubts.length === 0;
  return { devices, verdict: isChecked ? 'kept' : 'unchecked' };
}
