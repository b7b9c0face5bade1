// A chart as paths and labels in pixels. The page paints them on a canvas, and the picture writes them as SVG.
import { formatBytes } from '../model/format.ts';
import type { Thresholds } from '../model/snapshot.ts';
import type { Clock } from '../views/charts/axes.ts';
import {
  columnsOf,
  forecastOf,
  peakOf,
  scaleNote,
  topOf,
  sum,
  type Chart,
  type Slice,
  type Span,
} from '../views/charts/chart.ts';
import { isGrave, KINDS, rankOf } from '../views/charts/episodes.ts';
import { CRITICAL, WARNING } from '../views/charts/palette.ts';
import { forecastWords } from '../views/growth.ts';

export interface Path {
  path: string;
  fill?: string;
  stroke?: string;
  dash?: number[];
  opacity?: number;
}

export interface Label {
  text: string;
  x: number;
  y: number;
  fill: string;
  anchor: 'start' | 'middle' | 'end';
}

export type Shape = Path | Label;
/** An entry of a legend. */
export type Swatch = { fill: string; name: string; note?: string };

export const THEMES = {
  light: {
    ground: '#ffffff',
    ink: '#1b2330',
    faint: '#5f6b7c',
    grid: '#e6e9ee',
    cold: '#e8f0fd',
    warm: '#2f6fdb',
  },
  dark: {
    ground: '#171c24',
    ink: '#e4e8ef',
    faint: '#98a3b3',
    grid: '#2a323e',
    cold: '#1e2a3d',
    warm: '#5d9bff',
  },
};
export type ChartTheme = typeof THEMES.light;

/** The area inside the axes. */
export interface ChartFrame extends Span {
  width: number;
  height: number;
  /** When the samples end. */
  end: number;
  thresholds: Thresholds;
  clock: Clock;
  theme: ChartTheme;
}

export interface PixelRange {
  left: number;
  right: number;
  slice: Slice;
}

export const LABEL_SIZE = 11;
/** Over the scale, for the names of alerts and the peak. */
const HEADROOM = 34;
const LETTER_WIDTH = 6.4;

const tenths = (value: number): number => Math.round(value * 10) / 10;
export const xOf = (time: number, { from, to, width }: ChartFrame): number =>
  tenths(((time - from) / (to - from)) * width);
export const yOf = (bytes: number, ceiling: number, { height }: ChartFrame): number =>
  tenths(height - (bytes / ceiling) * (height - HEADROOM));
export const box = (left: number, top: number, right: number, bottom: number): string =>
  `M${left} ${top}H${right}V${bottom}H${left}Z`;

/** The pixel columns that show one slice. */
export function runsOf(slices: Slice[], frame: ChartFrame): PixelRange[] {
  const runs: PixelRange[] = [];
  columnsOf(slices, frame, Math.max(1, Math.round(frame.width))).forEach((slice, at) => {
    const last = runs.at(-1);
    if (last && last.slice === slice) last.right = at + 1;
    else if (slice) runs.push({ left: at, right: at + 1, slice });
  });
  return runs;
}

/** Between two levels. It closes at each gap. */
function area(runs: PixelRange[], lower: (slice: Slice) => number, upper: (slice: Slice) => number): string {
  let [path, forth, back] = ['', '', ''];
  runs.forEach(({ left, right, slice }, at) => {
    const [bottom, top] = [lower(slice), upper(slice)];
    const next = runs[at + 1];
    const goesOn = next?.left === right;
    forth ||= `M${left} ${top}`;
    if (!goesOn || upper(next.slice) !== top) forth += `H${right}${goesOn ? `V${upper(next.slice)}` : ''}`;
    const before = runs[at - 1];
    if (before?.right !== left || lower(before.slice) !== bottom) back = `V${bottom}H${left}${back}`;
    if (goesOn) return;
    path += `${forth}${back}Z`;
    forth = back = '';
  });
  return path;
}

type PlaceLabel = (text: string, x: number, y: number, fill: string, anchor: Label['anchor']) => boolean;

/** Adds to `labels` in turn. It drops one that would cover another, and then gives false. */
function labeller(labels: Label[], { width }: ChartFrame): PlaceLabel {
  const placed: { left: number; right: number; y: number }[] = [];
  return (text, x, y, fill, anchor) => {
    const length = text.length * LETTER_WIDTH;
    const lead = { start: 0, middle: length / 2, end: length }[anchor];
    const left = Math.max(2, Math.min(x - lead, width - length - 2));
    const isCovering = placed.some(
      (one) => left < one.right + 4 && one.left < left + length + 4 && Math.abs(one.y - y) < LABEL_SIZE,
    );
    if (isCovering) return false;
    placed.push({ left, right: left + length, y });
    labels.push({ text, x: tenths(left + lead), y, fill, anchor });
    return true;
  };
}

export function chartShapes(chart: Chart, frame: ChartFrame): Shape[] {
  const { width, height, theme, thresholds } = frame;
  const { bands, capacityBytes, episodes } = chart;
  const ceiling = topOf(chart);
  const x = (time: number): number => xOf(time, frame);
  const y = (bytes: number): number => yOf(bytes, ceiling, frame);
  const runs = runsOf(chart.slices, frame);
  const level = (count: number) => (slice: Slice) => y(sum(slice.shares.slice(0, count)));
  const paths: Path[] = bands.map(({ colour }, at) => ({
    path: area(runs, level(at), level(at + 1)),
    fill: colour.hex,
  }));
  // What was held for only a part of a step is paler.
  paths.push({
    path: area(
      runs,
      (slice) => y(slice.lowBytes),
      (slice) => y(slice.highBytes),
    ),
    fill: theme.ground,
    opacity: 0.4,
  });
  if (frame.end < frame.to)
    paths.push({
      path: box(Math.max(0, x(frame.end)), y(ceiling), width, height),
      fill: theme.faint,
      opacity: 0.08,
    });

  const labels: Label[] = [];
  const label = labeller(labels, frame);

  const note = scaleNote(chart);
  const peak = peakOf(runs.map(({ slice }) => slice));
  const run = runs.find(({ slice }) => slice === peak);
  if (run) {
    const [middle, top] = [(run.left + run.right) / 2, y(run.slice.highBytes)];
    paths.push({ path: `M${middle} ${top - 1}l-4 -6h8Z`, fill: theme.ink });
    // Among the threshold lines it could not be read.
    const isHigh = 100 * run.slice.highBytes >= (capacityBytes ?? Infinity) * thresholds.warningPercent;
    label(
      `peak ${formatBytes(run.slice.highBytes)}`,
      middle,
      Math.min(top - 10, isHigh ? HEADROOM - 5 : top),
      theme.ink,
      'middle',
    );
  }
  const [forecast, outlook = ''] = [forecastOf(chart), forecastWords(chart)];
  if (outlook && !forecast) label(outlook, width, HEADROOM - 8, CRITICAL.hex, 'end');
  if (forecast && forecast.from < frame.to) {
    const until = Math.min(forecast.timeAt(ceiling), frame.to);
    const top = y(forecast.bytesAt(until));
    paths.push({
      path: `M${x(forecast.from)} ${y(forecast.bytesAt(forecast.from))}L${x(until)} ${top}`,
      stroke: CRITICAL.hex,
      dash: [2, 2],
    });
    if (until < frame.to && !note)
      paths.push({ path: `M${x(until) - 3} ${top}a3 3 0 1 0 6 0a3 3 0 1 0 -6 0`, fill: CRITICAL.hex });
    if (!label(outlook, x(until), HEADROOM - 8, CRITICAL.hex, 'middle'))
      label(outlook, width, 11, CRITICAL.hex, 'end');
  }
  for (const episode of episodes.toSorted((a, b) => rankOf(a) - rankOf(b) || b.from - a.from)) {
    const { kind, from } = episode;
    if (from < frame.from || from > frame.to) continue;
    const { title, colour } = KINDS[kind];
    paths.push({
      path: `M${x(from)} 15V${isGrave(episode) ? height : HEADROOM}`,
      stroke: colour.hex,
      opacity: 0.75,
    });
    const isLeakToo =
      kind === 'oom_forecast' && episodes.some((one) => one.kind === 'leak' && one.from === from);
    label(isLeakToo ? 'Leak, running out' : title, x(from), 11, colour.hex, 'middle');
  }
  if (chart.limitBytes) {
    const top = y(chart.limitBytes);
    paths.push({ path: `M0 ${top}H${width}`, stroke: CRITICAL.hex, dash: [5, 4] });
    labels.push({ text: 'limit', x: width + 4, y: top + 4, fill: CRITICAL.hex, anchor: 'start' });
  }
  if (capacityBytes !== undefined) {
    if (note) label(note, 4, HEADROOM - 8, theme.faint, 'start');
    else paths.push({ path: `M0 ${y(capacityBytes)}H${width}`, stroke: theme.faint, opacity: 0.6 });
    for (const [percent, { hex }] of [
      [thresholds.criticalPercent, CRITICAL],
      [thresholds.warningPercent, WARNING],
    ] as const) {
      if ((capacityBytes * percent) / 100 > ceiling) continue;
      const top = y((capacityBytes * percent) / 100);
      const path = `M0 ${top}H${width}`;
      paths.push({ path, stroke: theme.ground, opacity: 0.6 }, { path, stroke: hex, dash: [5, 4] });
      labels.push({ text: `${percent}%`, x: width + 4, y: top + 4, fill: hex, anchor: 'start' });
    }
  }
  return [...paths.filter(({ path }) => path), ...labels];
}
