// One device over time, as every chart draws it.
import type { AlertKind } from '../../model/alert-table.ts';
import type { Evidence } from '../../model/evidence.ts';
import { MiB } from '../../model/format.ts';
import type { OomCause } from '../../model/oom-cause.ts';
import { MAX_COLOURS, OTHER, ownerColours, PLAIN, type Colour } from './palette.ts';

/** A stretch of time with samples. Between two slices that do not touch, nothing is known. */
export interface Slice {
  from: number;
  to: number;
  lowBytes: number;
  highBytes: number;
  /** By band, from the bottom. They add up to `highBytes`. */
  shares: number[];
}

export interface Band {
  name: string;
  colour: Colour;
  peakBytes: number;
}

/** An alert from when it fired, or an OOM. */
export interface Episode {
  kind: AlertKind | 'suspected_oom' | 'confirmed_oom';
  from: number;
  /** Unknown while it lasts. */
  to?: number;
  owner?: string;
  message: string;
  /** Where the evidence gives one of its own. */
  cure?: string;
  /** Of a leak that was called because it filled the device in its warm-up. */
  hasFilled?: boolean;
  /** Of an OOM whose cause is known. */
  explainedCure?: string;
  cause?: OomCause;
  otherCauses?: OomCause[];
  culprit?: string;
  /** What its message was made from. */
  evidence: Evidence;
  /** It had not cleared when its device's readings stopped, at `to`. */
  isCutOff?: boolean;
  /** The id of its bundle. */
  incident?: string;
}

export interface Stack {
  bands: Band[];
  slices: Slice[];
}

export interface Chart extends Stack {
  capacityBytes?: number;
  episodes: Episode[];
  /** From the end of the last slice. */
  timeToOomSeconds?: number;
  /** It is this limit that runs out then, and not the device. */
  forecastLimitBytes?: number;
  /** Of an allocator: a line that it cannot pass. */
  limitBytes?: number;
  /** Each band includes those under it, as reserved bytes include the allocated ones. */
  isNested?: boolean;
}

export interface Span {
  from: number;
  to: number;
}

export interface Forecast extends Span {
  bytesAt(time: number): number;
  timeAt(bytes: number): number;
}

/** The most of a chart's width that is given to the future, as a share of the past. */
const FUTURE_SHARE = 0.25;
const THINNEST_SHARE = 0.002;
/** Under this share of its device, a timeline is scaled to its peak. */
const LIGHT_SHARE = 0.25;
const ZOOMED = { headroom: 1.4, leastBytes: 128 * MiB };
const NEIGHBOURS = 6;
const JITTER_SECONDS = 1.5;

export const sum = (values: number[]): number => values.reduce((total, value) => total + value, 0);

/**
 * Samples may be further apart than steps, so a slice lasts until the next one, unless that comes
 * `slack` times later than is usual on either side. That is a gap.
 */
export function bridge(slices: Slice[], slack: number): void {
  const spacings = slices.slice(1).map(({ from }, at) => from - (slices[at] as Slice).from);
  const usual = (first: number, end: number): number => {
    const near = spacings.slice(Math.max(0, first), end).sort((a, b) => a - b);
    return near[near.length > 2 ? Math.floor(near.length / 2) : 0] ?? 0;
  };
  slices.forEach((slice, at) => {
    if (slice.to > slice.from && slice.to === slices[at + 1]?.from) return;
    const expected = Math.max(usual(at - NEIGHBOURS, at), usual(at + 1, at + 1 + NEIGHBOURS));
    const spacing = spacings[at] ?? Infinity;
    if (spacing <= slack * expected + JITTER_SECONDS) slice.to = (slices[at + 1] as Slice).from;
    else if (slice.to === slice.from) slice.to += Math.min(expected || 1, (spacings[at] ?? 2) / 2);
  });
}

/** The owners that get a band of their own, from each one's peak. */
export function largestOwners(peaks: Map<string, number>): Omit<Band, 'colour'>[] {
  return [...peaks]
    .map(([name, peakBytes]) => ({ name, peakBytes }))
    .sort((a, b) => b.peakBytes - a.peakBytes)
    .slice(0, MAX_COLOURS);
}

/**
 * A device is read more often than its processes. In the step in which an owner comes or goes, the device
 * has its memory while the list does not have the owner. What "other" would gain there is the owner's.
 */
function creditUnlisted(slices: Slice[], isSample: (slice: Slice) => boolean): void {
  const restOf = ({ highBytes, shares }: Slice): number => Math.max(0, highBytes - sum(shares));
  const credits = slices.map((slice, at) => {
    if (!isSample(slice) || !slice.shares.includes(0)) return slice.shares;
    const shares = [...slice.shares];
    for (const near of [slices[at - 1], slices[at + 1]]) {
      if (!near || (near.to !== slice.from && near.from !== slice.to)) continue;
      let bytes = restOf({ ...slice, shares }) - restOf(near);
      near.shares.forEach((held, band) => {
        if (shares[band] || bytes <= 0) return;
        bytes -= shares[band] = Math.min(held, bytes);
      });
    }
    return shares;
  });
  slices.forEach((slice, at) => (slice.shares = credits[at] ?? slice.shares));
}

/**
 * Takes slices that have the owners' shares only. Shares are cut to fit the device, and the rest is "other".
 * A slice that is shorter than `sampleSeconds` has its shares from one reading of the list.
 */
export function stackOf(
  largest: Omit<Band, 'colour'>[],
  slices: Slice[],
  slack: number,
  sampleSeconds = Infinity,
): Stack {
  bridge(slices, slack);
  creditUnlisted(slices, ({ from, to }) => to - from < sampleSeconds);
  // The steadiest lie at the bottom, so that what moves does not shake those above it.
  const order = largest
    .map((owner, at) => ({
      owner,
      at,
      swing:
        owner.peakBytes -
        slices.reduce((least, { shares }) => Math.min(least, shares[at] ?? 0), owner.peakBytes),
    }))
    .sort((a, b) => a.swing - b.swing);
  let otherBytes = 0;
  for (const slice of slices) {
    const { shares, highBytes } = slice;
    const scale = Math.min(1, highBytes / (sum(shares) || 1));
    slice.shares = order.map(({ at }) => Math.floor((shares[at] ?? 0) * scale));
    const rest = slice.highBytes - sum(slice.shares);
    slice.shares.push(rest);
    otherBytes = Math.max(otherBytes, rest);
  }
  const colours = ownerColours(order.map(({ owner }) => owner.name));
  const bands = order.map(({ owner }, at) => ({ ...owner, colour: colours[at] as Colour }));
  if (order.length === 0) bands.push({ name: 'used', colour: PLAIN, peakBytes: otherBytes });
  else bands.push({ name: 'other', colour: OTHER, peakBytes: otherBytes });
  return { bands, slices };
}

/** For a legend, from the top. "Other" is left out where it is too thin to be seen. */
export function listedBands(chart: Chart): Band[] {
  const least = THINNEST_SHARE * topOf(chart);
  return chart.bands
    .filter(({ colour, peakBytes }) => colour.hex !== OTHER.hex || peakBytes >= least)
    .reverse();
}

/** A band's figure in a slice. */
export const bytesOf = ({ isNested }: Chart, { shares }: Slice, band: number): number =>
  sum(shares.slice(isNested ? 0 : band, band + 1));

/** The first of the highest. */
export function peakOf(slices: Slice[]): Slice | undefined {
  return slices.reduce<Slice | undefined>(
    (most, one) => (most && most.highBytes >= one.highBytes ? most : one),
    undefined,
  );
}

/** Two as one, with the shares of the moment when the device was highest, so that no peak is lost. */
export function merged<T extends Omit<Slice, 'shares'> & Partial<Slice>>(earlier: T, later: T): T {
  // Of two as high, the one with less in its top band: a pool is level while what is in it peaks.
  const lead =
    later.highBytes - earlier.highBytes || (earlier.shares?.at(-1) ?? 0) - (later.shares?.at(-1) ?? 0);
  const higher = lead > 0 ? later : earlier;
  return {
    ...higher,
    from: earlier.from,
    to: later.to,
    lowBytes: Math.min(earlier.lowBytes, later.lowBytes),
  };
}

/** One slice for each of `count` equal columns. */
export function columnsOf(slices: Slice[], { from, to }: Span, count: number): (Slice | undefined)[] {
  const columns = new Array<Slice | undefined>(count).fill(undefined);
  const place = (time: number): number => ((time - from) / (to - from)) * count;
  for (const slice of slices) {
    const first = Math.floor(place(slice.from));
    const end = Math.min(count, Math.max(first + 1, Math.round(place(slice.to))));
    for (let at = Math.max(0, first); at < end; at++) {
      const other = columns[at];
      columns[at] = other ? merged(other, slice) : slice;
    }
  }
  return columns;
}

/** A span, with room after it for the forecasts. */
export function withFuture({ from, to }: Span, charts: Chart[]): Span {
  const longest = Math.max(
    0,
    ...charts.map((chart) => (forecastOf(chart) ? (chart.timeToOomSeconds ?? 0) : 0)),
  );
  return { from, to: to + Math.min(1.15 * longest, FUTURE_SHARE * (to - from)) };
}

/** The straight line from the last sample to a full device. There is none where a limit runs out first. */
export function forecastOf(chart: Chart): Forecast | undefined {
  const { slices, capacityBytes, timeToOomSeconds } = chart;
  const last = slices.at(-1);
  if (chart.forecastLimitBytes !== undefined) return undefined;
  if (!last || capacityBytes === undefined || timeToOomSeconds === undefined) return undefined;
  const rate = (capacityBytes - last.highBytes) / Math.max(timeToOomSeconds, 1);
  return {
    from: last.to,
    to: last.to + timeToOomSeconds,
    bytesAt: (time) => last.highBytes + rate * (time - last.to),
    timeAt: (bytes) =>
      last.to + (bytes >= capacityBytes ? timeToOomSeconds : (bytes - last.highBytes) / rate),
  };
}

/** What counts as full: the device's size, or else a little over the peak. */
export function ceilingOf({ slices, capacityBytes, limitBytes = 0 }: Chart): number {
  const peakBytes = peakOf(slices)?.highBytes ?? 0;
  return Math.max(capacityBytes ?? 1.1 * peakBytes, peakBytes, limitBytes, MiB);
}

/** The top of a timeline's scale. On the device's own, a light load would be a thin line. */
export function topOf(chart: Chart): number {
  const [ceiling, peakBytes] = [ceilingOf(chart), peakOf(chart.slices)?.highBytes ?? 0];
  if (peakBytes >= LIGHT_SHARE * ceiling || chart.limitBytes) return ceiling;
  return Math.min(ceiling, Math.max(ZOOMED.headroom * peakBytes, ZOOMED.leastBytes));
}

/** Where the scale ends below the device's size, the words that keep it from looking full. */
export function scaleNote(chart: Chart): string | undefined {
  const percent = (100 * topOf(chart)) / ceilingOf(chart);
  if (percent >= 100 || chart.isNested) return undefined;
  return `scale ends at ${percent < 1 ? percent.toPrecision(1) : Math.round(percent)}% of the device`;
}
