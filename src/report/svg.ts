// The report as one picture, from top to bottom.
import { formatBytes } from '../model/format.ts';
import { byteTicks, timeTicks } from '../views/charts/axes.ts';
import { listedBands, topOf, withFuture } from '../views/charts/chart.ts';
import { CRITICAL, WARNING } from '../views/charts/palette.ts';
import { shorten } from '../views/text-layout.ts';
import { heatKey, heatmapShapes } from './heatmap.ts';
import { featuredOf, foremost, foremostAllocators, type DeviceReport, type Report } from './report.ts';
import { chartShapes, xOf, yOf, type ChartFrame } from './shapes.ts';
import {
  column,
  FAINT,
  heading,
  INNER,
  legend,
  MARGIN,
  paragraph,
  space,
  WIDTH,
  type SvgBlock,
} from './svg-blocks.ts';
import { lettersIn, moved, rectangle, shape, svgText, textWidth, THEME, xml } from './svg-parts.ts';
import { profileBlocks } from './svg-profiles.ts';
import {
  ALLOCATORS_TITLE,
  DEMO_NOTICE,
  figuresOf,
  findingsOf,
  HOW_TO_READ,
  leftOut,
  spanText,
  verdictOf,
} from './words.ts';

const GUTTER = 24;
const AXIS = { left: 60, right: 34, bottom: 22 };
const MAX = { rows: 48, charts: 12, findings: 12, notes: 8, allocators: 6 };
const TONES = { bad: CRITICAL.hex, warn: WARNING.hex, good: '#1f9d55', plain: THEME.faint };

function frameOf(report: Report, devices: DeviceReport[], width: number, height: number): ChartFrame {
  return { ...report, ...withFuture(report, devices), width, height, end: report.to, theme: THEME };
}

function timeAxis(frame: ChartFrame): string[] {
  return timeTicks(frame, frame.width / 80, frame.clock).map(({ value, label }) => {
    const x = xOf(value, frame);
    return (
      shape({ path: `M${x} ${frame.height}v4`, stroke: THEME.faint, opacity: 0.5 }) +
      svgText(x, frame.height + 17, label, { ...FAINT, size: 11, anchor: 'middle' })
    );
  });
}

function timeline(report: Report, device: DeviceReport, width: number, height: number): SvgBlock {
  const title = shorten(device.title, 36);
  const titleWidth = 1.2 * textWidth(title, 14) + 10;
  const head = [
    space(10),
    {
      height: 20,
      parts: [
        svgText(0, 15, title, { size: 14, bold: true }),
        svgText(titleWidth, 15, shorten(device.model ?? '', lettersIn(width - titleWidth, 14)), FAINT),
      ],
    },
    paragraph(figuresOf(device).join(' · '), FAINT, 0, width),
  ];
  if (device.slices.length === 0) return column(head);
  const frame = frameOf(report, [device], width - AXIS.left - AXIS.right, height);
  const ceiling = topOf(device);
  const grid = byteTicks(ceiling, height / 36).map(({ value, label }) => {
    const y = yOf(value, ceiling, frame);
    return (
      shape({ path: `M0 ${y}H${frame.width}`, stroke: THEME.grid }) +
      svgText(-8, y + 4, label, { ...FAINT, size: 11, anchor: 'end' })
    );
  });
  const plot = moved(AXIS.left, 2, [...grid, ...chartShapes(device, frame).map(shape), ...timeAxis(frame)]);
  const owners = listedBands(device).map(({ name, colour, peakBytes }) => ({
    fill: colour.hex,
    name,
    note: `up to ${formatBytes(peakBytes)}`,
  }));
  return column([
    ...head,
    { height: height + AXIS.bottom + 2, parts: [plot] },
    legend(owners, AXIS.left, width),
    space(6),
  ]);
}

function inPairs(report: Report, devices: DeviceReport[]): SvgBlock[] {
  const half = (INNER - GUTTER) / 2;
  return Array.from({ length: Math.ceil(devices.length / 2) }, (_, row) => {
    const pair = devices.slice(2 * row, 2 * row + 2).map((device) => timeline(report, device, half, 150));
    return {
      height: Math.max(...pair.map(({ height }) => height)),
      parts: pair.map(({ parts }, at) => moved(at * (half + GUTTER), 0, parts)),
    };
  });
}

function allocatorBlocks(report: Report): SvgBlock[] {
  const charts = foremostAllocators(report, MAX.allocators);
  const [first, second] = charts;
  if (!first) return [];
  return [
    heading(ALLOCATORS_TITLE),
    ...(second ? inPairs(report, charts) : [timeline(report, first, INNER, 180)]),
    paragraph(leftOut(charts.length, report.allocators.length, 'allocators'), FAINT),
  ];
}

function heatmap(report: Report): SvgBlock[] {
  const rows = foremost(report.devices, MAX.rows);
  const titles = rows.map(({ title }) => shorten(title, 32));
  const left = Math.ceil(Math.max(AXIS.left, ...titles.map((title) => textWidth(title, 12) + 12)));
  const pitch = rows.length > 16 ? 14 : 20;
  const frame = frameOf(report, [], INNER - left - AXIS.right, pitch * rows.length);
  const names = titles.map((title, row) =>
    svgText(-8, (row + 0.5) * pitch + 4, title, { ...FAINT, size: 11, anchor: 'end' }),
  );
  return [
    heading('How full each device was'),
    {
      height: frame.height + AXIS.bottom,
      parts: [moved(left, 0, [...names, ...heatmapShapes(rows, frame).map(shape), ...timeAxis(frame)])],
    },
    legend(heatKey(report.thresholds, THEME), left, INNER),
    paragraph(leftOut(rows.length, report.devices.length, 'devices'), FAINT),
  ];
}

function findings(report: Report): SvgBlock[] {
  const all = findingsOf(report);
  const rows = all.slice(0, MAX.findings).map(({ tone, title, message, when }) => {
    const { height, parts } = paragraph(`${message}.`, {}, 132, INNER - 140 - textWidth(when, 11));
    return {
      height: height + 5,
      parts: [
        svgText(0, 14, title, { bold: true, fill: TONES[tone] }),
        ...parts,
        svgText(INNER, 14, when, { ...FAINT, size: 11, anchor: 'end' }),
      ],
    };
  });
  if (rows.length === 0) return [];
  const more = paragraph(leftOut(rows.length, all.length, 'findings'), FAINT);
  return [heading('Findings'), ...rows, more];
}

function verdict(report: Report): SvgBlock {
  const { tone, headline, detail } = verdictOf(report);
  const { height, parts } = column([
    space(12),
    paragraph(headline, { size: 18, bold: true }, 20, INNER - 40),
    paragraph(detail, {}, 20, INNER - 40),
    space(12),
  ]);
  return {
    height,
    parts: [
      rectangle(0, 0, INNER, height, TONES[tone], 'opacity="0.1"'),
      rectangle(0, 0, 5, height, TONES[tone]),
      ...parts,
    ],
  };
}

export function reportSvg(report: Report): string {
  const { subject, facts, demo, notes, devices } = report;
  const charted = foremost(devices, MAX.charts);
  const featured = featuredOf(charted);
  const others = charted.filter((device) => !featured.includes(device));
  const { height, parts } = column([
    {
      height: 18,
      parts: [
        svgText(0, 12, 'GPU memory report', FAINT),
        demo
          ? svgText(INNER, 12, DEMO_NOTICE, { size: 12, bold: true, fill: WARNING.hex, anchor: 'end' })
          : '',
      ],
    },
    paragraph(subject, { size: 22, bold: true }),
    paragraph([spanText(report), ...facts].join(' · '), FAINT),
    space(14),
    verdict(report),
    space(8),
    ...notes.slice(0, MAX.notes).map((note) => paragraph(`${note}.`, FAINT)),
    paragraph(
      notes.length > MAX.notes ? `The HTML report has ${notes.length - MAX.notes} more notes.` : '',
      FAINT,
    ),
    ...featured.map((device) => timeline(report, device, INNER, 260)),
    ...findings(report),
    ...(devices.length > 1 ? heatmap(report) : []),
    ...allocatorBlocks(report),
    ...profileBlocks(report.profiles),
    ...(others.length > 0
      ? [heading(featured.length > 0 ? 'Other devices' : 'Devices'), ...inPairs(report, others)]
      : []),
    paragraph(leftOut(charted.length, devices.length, 'timelines'), FAINT),
    space(14),
    paragraph(HOW_TO_READ, { ...FAINT, size: 11 }),
  ]);
  const total = height + 2 * MARGIN;
  return `<svg xmlns="http://www.w3.org/2000/svg" width="${WIDTH}" height="${total}" viewBox="0 0 ${WIDTH} ${total}" font-family="'DejaVu Sans', Verdana, sans-serif">
<title>GPU memory: ${xml(subject)}</title><rect width="100%" height="100%" fill="${THEME.ground}"/>
${moved(MARGIN, MARGIN, parts)}</svg>
`;
}
