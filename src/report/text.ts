// The report in a terminal.
import { formatBytes, printable } from '../model/format.ts';
import { timeLabel } from '../views/charts/axes.ts';
import { Cells } from '../views/charts/cells.ts';
import { ceilingOf, columnsOf, peakOf } from '../views/charts/chart.ts';
import { CRITICAL, PLAIN, WARNING } from '../views/charts/palette.ts';
import { drawChart, EIGHTHS } from '../views/charts/terminal-chart.ts';
import type { LegendOptions } from '../views/charts/terminal-legend.ts';
import { profileLines } from '../views/charts/terminal-profile.ts';
import type { Paint } from '../views/terminal.ts';
import { joinSections, shorten, widthOf, wrapPrintable } from '../views/text-layout.ts';
import { heatOf } from './heatmap.ts';
import {
  byConcern,
  featuredOf,
  foremost,
  foremostAllocators,
  type DeviceReport,
  type Report,
} from './report.ts';
import { AS_OF_FIRING, DEMO_NOTICE, findingsOf, leftOut, spanText, verdictOf } from './words.ts';

const MAX = { rows: 24, charts: 2, findings: 20, profiles: 4, allocators: 2 };
const [CHART_ROWS, ALLOCATOR_ROWS] = [18, 12];
const PEAK_COLUMNS = 15;
const TONES = { bad: 'red', warn: 'yellow', good: 'green', plain: 'bold' } as const;

/** One line for each device, as high as the device was full. */
function heatmapLines(report: Report, { columns, colours }: LegendOptions): string[] {
  const rows = foremost(report.devices, MAX.rows);
  const titles = rows.map(({ title }) => shorten(title, Math.floor(columns / 3)));
  const left = Math.max(...titles.map((title) => widthOf(title))) + 1;
  const width = Math.max(1, columns - left - PEAK_COLUMNS);
  const cells = new Cells(columns, rows.length + 1);
  rows.forEach((device, row) => {
    const ceiling = ceilingOf(device);
    cells.write(0, row, titles[row] ?? '');
    columnsOf(device.slices, report, width).forEach((slice, at) => {
      if (!slice) return;
      const heat = heatOf(slice.highBytes, ceiling, device, report.thresholds);
      const colour = heat === 'critical' ? CRITICAL : heat === 'warning' ? WARNING : PLAIN;
      // The top eighth stays free, so that the rows do not run together.
      cells.set(
        left + at,
        row,
        EIGHTHS.charAt(Math.max(1, Math.round((7 * slice.highBytes) / ceiling))),
        colour,
      );
    });
    const peak = peakOf(device.slices);
    cells.write(
      left + width + 1,
      row,
      peak ? `peak ${formatBytes(peak.highBytes).padStart(9)}` : 'no samples',
    );
  });
  const [first = '', last = ''] = [report.from, report.to].map((time) =>
    timeLabel(time, report.clock, report.to - report.from > 86400),
  );
  if (first.length + last.length < width)
    cells.write(left, rows.length, first + last.padStart(width - first.length));
  return cells.lines(colours);
}

export function reportText(report: Report, terminal: LegendOptions & { paint: Paint }): string {
  const { subject, facts, demo, notes, devices, profiles, clock, thresholds } = report;
  const { columns, colours, paint } = terminal;
  const lines = (text: string): string[] => wrapPrintable(text, columns);
  const featured = featuredOf(devices);
  const charted = featured.length > 0 ? featured : byConcern(devices).slice(0, MAX.charts);
  const findings = findingsOf(report);
  const { tone, headline, detail } = verdictOf(report);
  const chartLines = (chart: DeviceReport, rows: number): string[] => [
    paint('bold', shorten([chart.title, chart.model].filter(Boolean).join(', '), columns)),
    ...drawChart(chart, report, clock, {
      thresholds,
      columns,
      colours,
      rows: chart.slices.length > 0 ? rows : 1,
    }),
  ];
  const sections = [
    [
      paint('bold', printable(subject)),
      ...lines([spanText(report), ...facts].join(', ')),
      ...(demo ? [paint('yellow', DEMO_NOTICE)] : []),
    ],
    devices.length > 1 ? heatmapLines(report, terminal) : [],
    ...charted.map((device) => chartLines(device, CHART_ROWS)),
    lines(
      charted.length < devices.length
        ? `${charted.length} of ${devices.length} timelines: --device draws another.`
        : '',
    ),
    ...foremostAllocators(report, MAX.allocators).map((chart) => chartLines(chart, ALLOCATOR_ROWS)),
    lines(leftOut(MAX.allocators, report.allocators.length, 'allocators')),
    ...profiles.slice(0, MAX.profiles).map((profile) => profileLines(profile, terminal)),
    lines(leftOut(MAX.profiles, profiles.length, 'processes')),
    [
      ...(findings.length > 0 ? lines(`Findings, ${AS_OF_FIRING}`).map((line) => paint('bold', line)) : []),
      ...findings
        .slice(0, MAX.findings)
        .flatMap(({ tone, title, message, when }) =>
          wrapPrintable(`${title}, ${when}: ${message}.`, columns - 2).map((line, at) =>
            at > 0 ? `  ${line}` : line.replace(title, paint(TONES[tone], title)),
          ),
        ),
      ...lines(leftOut(MAX.findings, findings.length, 'findings')),
    ],
    notes.flatMap((note) => lines(`${note}.`)),
    [...lines(`${headline}.`).map((line) => paint(TONES[tone], line)), ...lines(detail)],
  ];
  return joinSections(sections);
}
