// What stands under a chart in a terminal.
import { formatBytes, MiB } from '../../model/format.ts';
import { forecastWords } from '../growth.ts';
import { shorten } from '../text-layout.ts';
import { glyphsOf } from './cells.ts';
import { bytesOf, listedBands, peakOf, scaleNote, type Chart, type Span } from './chart.ts';
import { KINDS } from './episodes.ts';
import { CRITICAL, OTHER, type Colour } from './palette.ts';

export interface LegendOptions {
  columns: number;
  colours: boolean;
}

interface LegendEntry {
  glyph: string;
  text: string;
  colour?: Colour;
}

/** An owner that holds nothing now is listed last, with its peak, and only if the chart shows it. */
function ownerEntries(chart: Chart, { colours, columns }: LegendOptions): LegendEntry[] {
  const { bands, slices } = chart;
  const last = slices.at(-1);
  const [present, past]: [LegendEntry[], LegendEntry[]] = [[], []];
  for (const band of listedBands(chart)) {
    const { name, colour, peakBytes } = band;
    const at = bands.indexOf(band);
    const bytes = last ? bytesOf(chart, last, at) : 0;
    const entry = (figure: string): LegendEntry => ({
      glyph: colours ? '█' : colour.glyph,
      text: `${shorten(colour === OTHER ? 'other (driver, unlisted)' : name, Math.min(32, columns - 5 - figure.length))} ${figure}`,
      colour,
    });
    if (bytes >= MiB) present.push(entry(formatBytes(bytes)));
    else if (slices.some(({ shares }) => (shares[at] ?? 0) >= MiB))
      past.push(entry(`was ${formatBytes(peakBytes)}`));
  }
  return [...present, ...past];
}

export function legendEntries(chart: Chart, span: Span, room: LegendOptions): LegendEntry[] {
  const { slices, capacityBytes, limitBytes, episodes } = chart;
  const forecast = forecastWords(chart);
  const of = capacityBytes === undefined ? '' : ` of ${formatBytes(capacityBytes)}`;
  const note = scaleNote(chart);
  const kinds = new Set(episodes.filter(({ from }) => from >= span.from).map(({ kind }) => kind));
  return [
    { glyph: '▼', text: `peak ${formatBytes(peakOf(slices)?.highBytes ?? 0)}${of}` },
    ...(forecast ? [{ glyph: '•', text: forecast, colour: CRITICAL }] : []),
    ...(limitBytes
      ? [{ glyph: CRITICAL.glyph, text: `limit ${formatBytes(limitBytes)}`, colour: CRITICAL }]
      : []),
    ...(note ? [{ glyph: '↕', text: note }] : []),
    ...ownerEntries(chart, room),
    ...[...kinds].map((kind) => ({
      glyph: KINDS[kind].letter,
      text: KINDS[kind].title,
      colour: KINDS[kind].colour,
    })),
  ];
}

/** Wraps the entries. What finds no room is counted. */
export function legendRows(entries: LegendEntry[], columns: number, most = Infinity): LegendEntry[][] {
  const width = (row: LegendEntry[]): number =>
    row.reduce((total, { text }) => total + glyphsOf(text).length + 4, -2);
  const rows: LegendEntry[][] = [];
  for (const entry of entries) {
    const last = rows.at(-1);
    if (last && width([...last, entry]) <= columns) last.push(entry);
    else rows.push([entry]);
  }
  let hidden = rows.splice(most).flat().length;
  const last = rows.at(-1);
  if (!last || hidden === 0) return rows;
  for (; last.length > 1 && width(last) + 11 > columns; hidden++) last.pop();
  last.push({ glyph: '…', text: `${hidden} more` });
  return rows;
}
