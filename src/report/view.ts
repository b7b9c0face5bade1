// What the address of a page chooses, and the report as narrowed to that.
import { isChosen } from '../model/device-choice.ts';
import { deviceKey, deviceName } from '../model/device.ts';
import { toProblem, UsageError } from '../model/problem.ts';
import { parseDuration, parseTime } from '../model/units.ts';
import { sum, type Span } from '../views/charts/chart.ts';
import { OTHER } from '../views/charts/palette.ts';
import type { DeviceReport, DeviceAddress, Report } from './report.ts';

export interface View {
  gpu?: string;
  mig?: string;
  owner?: string;
  /** As it was typed. */
  range?: string;
  /** The zoom. */
  from?: number;
  to?: number;
}

export const DEFAULT_RANGE = '1h';
const KEYS = ['gpu', 'mig', 'owner', 'range', 'from', 'to'] as const;
const LEAST_ZOOM_SECONDS = 4;
/** Grafana gives milliseconds, and no time in seconds is this large. */
const LATEST = 1e11;

function moment(text: string): number {
  const time = parseTime(text);
  if (time >= 1000 * LATEST) throw new Error('expected seconds or milliseconds since the Unix epoch');
  return time < LATEST ? time : time / 1000;
}

/** An empty parameter is no choice, since an alert's link leaves an unknown label so. Throws UsageError. */
export function parseView(query: URLSearchParams): View {
  const read = <T>(name: keyof View, parse: (text: string) => T): T | undefined => {
    const text = query.get(name);
    try {
      return text ? parse(text) : undefined;
    } catch (error) {
      throw new UsageError(`The parameter ${name} is wrong: ${toProblem(error).cause}`);
    }
  };
  const [gpu, mig, owner, range] = KEYS.map((name) => read(name, String));
  const [from, to] = [read('from', moment), read('to', moment)];
  if (read('range', parseDuration) === 0) throw new UsageError('The parameter range is wrong: it is 0');
  if ((from ?? -Infinity) >= (to ?? Infinity))
    throw new UsageError('The parameter to is wrong: it is not after from');
  return { gpu, mig: gpu && mig, owner, range, from, to };
}

export function queryOf(view: View): string {
  const pairs = KEYS.flatMap((key): [string, string][] =>
    view[key] === undefined ? [] : [[key, String(view[key])]],
  );
  return `?${String(new URLSearchParams(pairs)).replaceAll('%2F', '/')}`;
}

export const chosenNames = ({ gpu, mig }: View): string[] =>
  gpu === undefined ? [] : [deviceName({ gpu, mig })];

export const withDevice = (view: View, place?: DeviceAddress): View => ({
  ...view,
  gpu: place?.gpu,
  mig: place?.mig,
});

export function withZoom(view: View, span?: Span): View {
  const from = span && Math.max(0, Math.floor(span.from));
  return { ...view, from, to: span && Math.max(Math.ceil(span.to), (from ?? 0) + LEAST_ZOOM_SECONDS) };
}

/** With one end left out, it lasts until `now`, or for the range. */
export function zoomOf({ from, to, range = DEFAULT_RANGE }: View, now: number): Span | undefined {
  if (from !== undefined) return { from, to: to ?? Math.max(now, from + LEAST_ZOOM_SECONDS) };
  return to === undefined ? undefined : { from: to - parseDuration(range), to };
}

/** The owner lies at the bottom, where its figure can be read off the axis, and all else is "other". */
function ownerAlone(device: DeviceReport, owner: string): DeviceReport {
  const at = device.bands.findIndex(({ name, colour }) => name === owner && colour.hex !== OTHER.hex);
  const own = device.bands[at];
  if (!own) return device;
  const slices = device.slices.map((slice) => {
    const bytes = slice.shares[at] ?? 0;
    return { ...slice, shares: [bytes, sum(slice.shares) - bytes] };
  });
  const peakBytes = slices.reduce((most, { shares }) => Math.max(most, shares[1] ?? 0), 0);
  return { ...device, slices, bands: [own, { name: 'other', colour: OTHER, peakBytes }] };
}

export const ownersOn = ({ bands, holders = [] }: DeviceReport): string[] =>
  [...bands.slice(0, -1), ...holders].map(({ name }) => name);

/** An owner's devices keep all their findings: a neighbour's leak ends its job too. */
export function narrowed(report: Report, view: View): Report {
  const { owner } = view;
  const names = chosenNames(view);
  const chosen = report.devices.filter(({ place }) => isChosen(place, names));
  const devices =
    owner === undefined
      ? chosen
      : chosen.filter((one) => ownersOn(one).includes(owner)).map((one) => ownerAlone(one, owner));
  const keys = new Set(devices.map(({ place }) => deviceKey(place)));
  const isWanted = (one: { place: DeviceAddress; owner?: string }): boolean =>
    isChosen(one.place, names) && (owner ?? one.owner) === one.owner;
  return {
    ...report,
    devices,
    allocators: report.allocators.filter(isWanted),
    profiles: report.profiles.filter(isWanted),
    lost: report.lost.filter(
      ({ place }) => !place || (owner === undefined ? isChosen(place, names) : keys.has(deviceKey(place))),
    ),
  };
}
