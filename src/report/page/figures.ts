// A chart's figures, exactly: those of one moment, and all of them as a table.
import { formatBytes, formatDuration, GiB, MiB } from '../../model/format.ts';
import { timeLabel } from '../../views/charts/axes.ts';
import { bytesOf, forecastOf } from '../../views/charts/chart.ts';
import { KINDS } from '../../views/charts/episodes.ts';
import { chartId, type Page } from '../markup/layout.ts';
import { h, table, type Content, type Markup } from '../markup/markup.ts';
import type { DeviceReport } from '../report.ts';
import { runsOf, xOf, type ChartFrame } from '../shapes.ts';

const [NEAR_PIXELS, MAX_EPISODES] = [5, 3];
const NUMBER = new Intl.NumberFormat('en', { maximumFractionDigits: 1 });

const mebibytes = (bytes: number): string => NUMBER.format(bytes / MiB);

function row(name: string, value: Content, colour?: string): Markup {
  return h`<div>${colour && h`<i style="background:${colour}"></i>`}<span>${name}</span>${value}</div>`;
}

const exactly = (bytes: number, more = ''): Markup =>
  h`<b>${formatBytes(bytes)}${more}</b><small>${bytes >= GiB && `${mebibytes(bytes)} MiB`}</small>`;

/** Of the moment at `x`, in pixels. */
export function figuresAt(device: DeviceReport, frame: ChartFrame, x: number): Markup {
  const { title, bands, capacityBytes, episodes, isNested } = device;
  const slice = runsOf(device.slices, frame).find(({ left, right }) => left <= x && x < right)?.slice;
  const time = frame.from + (x / frame.width) * (frame.to - frame.from);
  const findings = episodes
    .filter(({ from }) => Math.abs(xOf(from, frame) - x) <= NEAR_PIXELS)
    .slice(-MAX_EPISODES)
    .map(({ kind, owner, from }) => {
      const { title, colour } = KINDS[kind];
      return row(
        owner ? `${title}: ${owner}` : title,
        h`<b>${timeLabel(from, frame.clock, false)}</b>`,
        colour.hex,
      );
    });
  const head = row(title, h`<b>${timeLabel(slice?.from ?? time, frame.clock)}</b>`);
  if (!slice) {
    const forecast = forecastOf(device);
    const bytes = forecast && time > forecast.from && time <= forecast.to && forecast.bytesAt(time);
    return h`${head}${bytes ? row('forecast', h`<b>${formatBytes(bytes)}</b>`) : row('no samples', '')}${findings}`;
  }
  const { lowBytes, highBytes, from, to } = slice;
  const percent = capacityBytes ? ` (${Math.floor((100 * highBytes) / capacityBytes)}%)` : '';
  const owners = bands.flatMap(({ name, colour }, at) => {
    const bytes = bytesOf(device, slice, at);
    return (isNested || bands.length > 1) && bytes >= MiB / 2 ? row(name, exactly(bytes), colour.hex) : [];
  });
  const lowest = lowBytes < highBytes && row(`lowest in ${formatDuration(to - from)}`, exactly(lowBytes));
  return h`${head}${owners.reverse()}${!isNested && [row('used', exactly(highBytes, percent)), lowest]}${findings}`;
}

/** Of the time that is shown, the newest first. */
export function figureTable(device: DeviceReport, { zoom, span, report }: Page): Markup {
  const { from, to } = zoom ?? span;
  const { bands, slices, isNested } = device;
  const parts = isNested || bands.length > 1 ? bands : [];
  const names = [...(isNested ? [] : ['highest', 'lowest']), ...parts.map(({ name }) => name)];
  const rows = slices
    .filter((slice) => slice.to > from && slice.from < to)
    .reverse()
    .map((slice) => {
      const whole = isNested ? [] : [slice.highBytes, slice.lowBytes];
      const sizes = [...whole, ...parts.map((_, at) => bytesOf(device, slice, at))];
      return {
        id: `${chartId(device)}-at-${slice.from}`,
        cells: [timeLabel(slice.from, report.clock), ...sizes.map(mebibytes)],
      };
    });
  return table(
    [report.clock.kind === 'utc' ? 'From (UTC)' : 'From', ...names.map((name) => `${name} (MiB)`)],
    rows,
  );
}
