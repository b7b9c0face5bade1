// A process's breakdown and scopes in a terminal.
import { formatBytes } from '../../model/format.ts';
import { detailLabel, type LeakBlock } from '../leak-sites.ts';
import type { Paint } from '../terminal.ts';
import { hanging } from '../text-layout.ts';
import { figureColumn, tableLines, textColumn } from '../table.ts';
import type { Colour } from './palette.ts';
import { lengthsOf, SCOPE_FIGURES, type Part, type Profile } from './profile.ts';
import { legendRows, type LegendOptions } from './terminal-legend.ts';

export const colourRun = ({ ansi, glyph }: Colour, cells: number, colours: boolean, shape: string): string =>
  colours && cells > 0 ? `\x1b[38;5;${ansi}m${shape.repeat(cells)}\x1b[0m` : glyph.repeat(cells);

export function partsBar(parts: Part[], width: number, colours: boolean): string {
  const lengths = lengthsOf(parts, width);
  return parts
    .map(({ colour }, at) => colourRun(colour, Math.max(0, lengths[at] || 0), colours, '▇'))
    .join('');
}

/** An entry is never split over two lines. */
export function partsLegend(parts: Part[], width: number, colours: boolean): string[] {
  const entries = parts.map(({ name, bytes, colour }) => ({
    glyph: colourRun(colour, 1, colours, '■'),
    text: `${name} ${formatBytes(bytes)}`,
  }));
  return legendRows(entries, width).map((row) => row.map(({ glyph, text }) => `${glyph} ${text}`).join('  '));
}

export const leakLines = (leaks: LeakBlock[], columns: number, paint: Paint): string[] =>
  leaks.flatMap(({ headline, details }) => [
    ...hanging('', headline, columns).map((line) => paint('red', line)),
    ...details.flatMap(({ label, text }) => hanging(detailLabel(label), text, columns)),
  ]);

export function profileLines(
  { title, total, parts, facts, leaks, scopes }: Profile,
  { columns, colours, paint }: LegendOptions & { paint: Paint },
): string[] {
  const headings = [textColumn('SCOPE'), ...SCOPE_FIGURES.map(figureColumn), textColumn('')];
  const rows = scopes.map(({ name, figures, mark }) => [name, ...figures, mark]);
  const scopeLines = tableLines(headings, rows, paint, columns).map((line, at) =>
    scopes[at - 1]?.isLeaking ? paint('red', line) : line,
  );
  return [
    ...hanging('', `${title}: ${total}`, columns).map((line) => paint('bold', line)),
    ...[partsBar(parts, columns, colours)].filter(Boolean),
    ...partsLegend(parts, columns, colours),
    ...hanging('', facts.join(' · '), columns),
    ...leakLines(leaks, columns, paint),
    ...scopeLines,
  ];
}
