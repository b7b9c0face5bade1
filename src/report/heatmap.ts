// Devices by time: how full each was.
import type { Thresholds } from '../model/snapshot.ts';
import { ceilingOf, type Chart } from '../views/charts/chart.ts';
import { CRITICAL, WARNING } from '../views/charts/palette.ts';
import { box, runsOf, type ChartFrame, type Path, type ChartTheme, type Swatch } from './shapes.ts';

const SHADES = 16;

/** A device of unknown size is shaded against its own peak, and passes no threshold. */
export function heatOf(
  bytes: number,
  ceiling: number,
  { capacityBytes }: Chart,
  thresholds: Thresholds,
): number | 'warning' | 'critical' {
  if (capacityBytes === undefined) return Math.min(1, bytes / ceiling);
  const percent = (100 * bytes) / capacityBytes;
  if (percent >= thresholds.criticalPercent) return 'critical';
  return percent >= thresholds.warningPercent ? 'warning' : percent / thresholds.warningPercent;
}

function heatColour(heat: ReturnType<typeof heatOf>, { cold, warm }: ChartTheme): string {
  if (typeof heat === 'string') return heat === 'critical' ? CRITICAL.hex : WARNING.hex;
  const share = Math.round(heat * SHADES) / SHADES;
  const channels = [1, 3, 5].map((at) => {
    const [from = 0, to = 0] = [cold, warm].map((hex) => parseInt(hex.slice(at, at + 2), 16));
    return Math.round(from + share * (to - from))
      .toString(16)
      .padStart(2, '0');
  });
  return `#${channels.join('')}`;
}

/** One path for each colour. Where nothing is known, nothing is drawn. */
export function heatmapShapes(charts: Chart[], frame: ChartFrame): Path[] {
  const paths = new Map<string, string>();
  const rowHeight = frame.height / charts.length;
  charts.forEach((chart, row) => {
    const ceiling = ceilingOf(chart);
    const runs = runsOf(chart.slices, frame).map((run) => ({
      ...run,
      fill: heatColour(heatOf(run.slice.highBytes, ceiling, chart, frame.thresholds), frame.theme),
    }));
    const [top, bottom] = [Math.round(row * rowHeight) + 1, Math.round((row + 1) * rowHeight) - 1];
    runs.forEach(({ left, right, fill }, at) => {
      const next = runs[at + 1];
      if (next?.left === right && next.fill === fill) next.left = left;
      else paths.set(fill, (paths.get(fill) ?? '') + box(left, top, right, bottom));
    });
  });
  return [...paths].map(([fill, path]) => ({ path, fill }));
}

export function heatKey({ warningPercent, criticalPercent }: Thresholds, theme: ChartTheme): Swatch[] {
  return [
    { fill: heatColour(0, theme), name: 'empty' },
    { fill: heatColour(0.5, theme), name: `${Math.round(warningPercent / 2)}%` },
    { fill: heatColour(1, theme), name: `under ${warningPercent}%` },
    { fill: WARNING.hex, name: `from ${warningPercent}%` },
    { fill: CRITICAL.hex, name: `from ${criticalPercent}%` },
  ];
}
