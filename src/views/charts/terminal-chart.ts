// A device's timeline in a terminal, stacked by owner.
import type { DeviceEvent, Worded } from '../../model/alert.ts';
import { formatBytes } from '../../model/format.ts';
import type { DeviceSnapshot, Thresholds } from '../../model/snapshot.ts';
import type { DeviceTimeline } from '../../model/timeline.ts';
import { byteTicks, timeTicks, type Clock } from './axes.ts';
import { Cells, glyphsOf } from './cells.ts';
import {
  columnsOf,
  forecastOf,
  listedBands,
  peakOf,
  topOf,
  withFuture,
  type Chart,
  type Slice,
  type Span,
} from './chart.ts';
import { episodesOf, KINDS, rankOf } from './episodes.ts';
import { CRITICAL, OTHER, WARNING, type Colour } from './palette.ts';
import { legendEntries, legendRows, type LegendOptions } from './terminal-legend.ts';
import { timelineStack } from './timeline-stack.ts';

export const EIGHTHS = ' ▁▂▃▄▅▆▇█';
const FILLS = '█▓#%@=+*';
const LEFT = 9;
const RIGHT = 5;
const ASIDE = [0, -1, 1, -2, 2, -3, 3];
const LEAST = { columns: 24, rows: 5 };

interface ChartOptions extends LegendOptions {
  thresholds: Thresholds;
  rows: number;
}

/** In colour, a cell can show two bands, to an eighth of its height. */
function drawColumn(
  cells: Cells,
  column: number,
  fills: (Colour | undefined)[],
  slice: Slice,
  height: number,
  rowBytes: number,
  colours: boolean,
): void {
  let total = 0;
  const tops = slice.shares.map((bytes) => (total += bytes) / rowBytes);
  const colourAt = (level: number): Colour | undefined => fills[tops.findIndex((top) => top > level)];
  for (let level = 0; level < height; level++) {
    const eighths = Array.from({ length: 8 }, (_, at) => colourAt(level + (at + 0.5) / 8));
    // A little memory is not the same as none.
    if (level === 0 && total > 0) eighths[0] ??= colourAt(0) ?? OTHER;
    const [lowest, , , , middle, , , highest] = eighths;
    if (!lowest) break;
    const row = height - 1 - level;
    const filled = eighths.filter(Boolean).length;
    const lower = eighths.filter((one) => one === lowest).length;
    if (!colours) cells.set(column, row, middle && filled > 5 ? middle.glyph : EIGHTHS.charAt(filled));
    else if (highest) cells.set(column, row, EIGHTHS.charAt(lower), lowest, lower < 8 ? highest : undefined);
    else cells.set(column, row, EIGHTHS.charAt(filled), eighths[Math.floor((filled - 1) / 2)]);
  }
}

/** With no colour to know an owner by, the largest take the fills that read best. */
function withFills(chart: Chart): Chart {
  const ranked = chart.bands
    .filter(({ colour }) => colour !== OTHER)
    .sort((a, b) => b.peakBytes - a.peakBytes);
  const bands = chart.bands.map((band) => {
    const glyph = FILLS[ranked.indexOf(band)];
    return glyph ? { ...band, colour: { ...band.colour, glyph } } : band;
  });
  return { ...chart, bands };
}

/** Exactly `rows` lines, none wider than `columns`. `past` is the time with samples. */
export function drawChart(given: Chart, past: Span, clock: Clock, screen: ChartOptions): string[] {
  const { thresholds, colours } = screen;
  const chart = colours || given.isNested ? given : withFills(given);
  const [columns, rows] = [Math.max(0, Math.floor(screen.columns)), Math.max(0, Math.floor(screen.rows))];
  const cells = new Cells(columns, rows);
  const peak = peakOf(chart.slices);
  if (!peak || columns < LEAST.columns || rows < LEAST.rows) {
    cells.write(0, 0, peak ? `peak ${formatBytes(peak.highBytes)}` : 'No samples');
    return cells.lines(colours);
  }
  const span = withFuture(past, [chart]);
  const legend = legendRows(legendEntries(chart, span, screen), columns, Math.floor(rows / 4));
  const [width, height] = [columns - LEFT - RIGHT, rows - 2 - legend.length];
  const ceiling = topOf(chart);
  const columnOf = (time: number): number =>
    LEFT + Math.min(width - 1, Math.floor(((time - span.from) / (span.to - span.from)) * width));
  const rowOf = (bytes: number): number =>
    Math.max(0, height - Math.max(1, Math.ceil((bytes / ceiling) * height)));

  // A sliver that the legend leaves out must not lend its fill to a whole cell.
  const listed = listedBands(chart);
  const fills = chart.bands.map((band) => (listed.includes(band) ? band.colour : undefined));
  columnsOf(chart.slices, span, width).forEach((slice, at) => {
    if (slice) drawColumn(cells, LEFT + at, fills, slice, height, ceiling / height, colours);
  });
  const forecast = forecastOf(chart);
  for (let at = 0; forecast && at < width; at++) {
    const time = span.from + ((at + 0.5) / width) * (span.to - span.from);
    if (time > forecast.from && time <= forecast.timeAt(ceiling))
      cells.set(LEFT + at, rowOf(forecast.bytesAt(time)), '•', CRITICAL);
  }
  cells.set(columnOf(peak.from), Math.max(0, rowOf(peak.highBytes) - 1), '▼');
  for (const [percent, colour] of [
    [thresholds.criticalPercent, CRITICAL],
    [thresholds.warningPercent, WARNING],
  ] as const) {
    if (chart.capacityBytes === undefined) break;
    if ((chart.capacityBytes * percent) / 100 > ceiling) continue;
    let row = rowOf((chart.capacityBytes * percent) / 100);
    if (!cells.isBlank(LEFT + width + 1, row)) row++;
    for (let at = LEFT; at < LEFT + width; at++)
      if (cells.isBlank(at, row)) cells.set(at, row, colour.glyph, colour);
    cells.write(LEFT + width + 1, row, `${Math.round(percent)}%`, colour);
  }
  for (let at = LEFT; chart.limitBytes && at < LEFT + width; at++)
    if (cells.isBlank(at, rowOf(chart.limitBytes)))
      cells.set(at, rowOf(chart.limitBytes), CRITICAL.glyph, CRITICAL);

  for (let row = 0; row < height; row++) cells.set(LEFT - 1, row, '│');
  for (const { value, label } of byteTicks(ceiling, Math.max(2, height / 2)))
    cells.write(0, value === 0 ? height : rowOf(value), `${label.padStart(LEFT - 2).padEnd(LEFT - 1)}┤`);
  cells.write(LEFT - 1, height, `└${'─'.repeat(width)}`);
  for (const { value, label } of timeTicks(span, width / 11, clock)) {
    const start = columnOf(value) - Math.floor(label.length / 2);
    if (!cells.isBlank(start - 1, height + 1, label.length + 2)) continue;
    cells.set(columnOf(value), height, '┬');
    cells.write(start, height + 1, label);
  }
  const marks = new Map<number, string>();
  for (const { kind, from } of chart.episodes.toSorted((a, b) => rankOf(a) - rankOf(b))) {
    const { letter, colour } = KINDS[kind];
    // Alerts often fire together, so the less grave steps aside.
    const column = ASIDE.map((step) => columnOf(from) + step).find(
      (at) => at >= LEFT && at < LEFT + width && (marks.get(at) ?? letter) === letter,
    );
    if (from < span.from || column === undefined) continue;
    marks.set(column, letter);
    cells.set(column, height, letter, colour);
  }

  legend.forEach((entries, at) => {
    let column = 0;
    for (const { glyph, text, colour } of entries) {
      cells.set(column, height + 2 + at, glyph, colour);
      cells.write(column + 2, height + 2 + at, text);
      column += glyphsOf(text).length + 4;
    }
  });
  return cells.lines(colours);
}

/** A live chart, whose times count back from now. The legend has each owner's latest share. */
export function terminalChart({
  timeline,
  device,
  events,
  ...screen
}: ChartOptions & {
  timeline: DeviceTimeline;
  device?: DeviceSnapshot;
  events: Worded<DeviceEvent>[];
}): string[] {
  const { start, stepSeconds, highBytes, capacityBytes } = timeline;
  const chart = {
    ...timelineStack(timeline),
    capacityBytes,
    episodes: episodesOf(timeline, events),
    timeToOomSeconds: device?.timeToOomSeconds,
    forecastLimitBytes: device?.forecastLimitBytes,
  };
  const to = start + stepSeconds * highBytes.length;
  // A device that no longer answers has no "now" in its history.
  const clock: Clock = device?.up === false ? { kind: 'utc', origin: 0 } : { kind: 'now', origin: to };
  return drawChart(chart, { from: start, to }, clock, screen);
}
