// The picture's layout: blocks that stack from top to bottom.
import { wrapPrintable, shorten } from '../views/text-layout.ts';
import type { Swatch } from './shapes.ts';
import { lettersIn, moved, rectangle, svgText, textWidth, THEME, type TextStyle } from './svg-parts.ts';

export const [WIDTH, MARGIN] = [1120, 32];
export const INNER = WIDTH - 2 * MARGIN;
export const FAINT = { size: 12, fill: THEME.faint };
const MAX_LINES = 4;

/** Drawn from its own top left corner. */
export interface SvgBlock {
  height: number;
  parts: string[];
}

export const space = (height: number): SvgBlock => ({ height, parts: [] });
export const heading = (title: string): SvgBlock => ({
  height: 46,
  parts: [svgText(0, 34, title, { size: 16, bold: true })],
});

export function column(blocks: SvgBlock[]): SvgBlock {
  let height = 0;
  const parts = blocks.map((block) => moved(0, (height += block.height) - block.height, block.parts));
  return { height, parts };
}

export function paragraph(content: string, style: TextStyle = {}, left = 0, width = INNER - left): SvgBlock {
  const { size = 13, bold } = style;
  const lines = wrapPrintable(content, lettersIn(width, bold ? 1.15 * size : size));
  if (lines.length > MAX_LINES) lines.splice(MAX_LINES - 1, Infinity, '…');
  const pitch = Math.round(1.45 * size);
  return {
    height: lines.length * pitch,
    parts: lines.map((line, at) => svgText(left, at * pitch + size + 1, line, style)),
  };
}

export function legend(entries: Swatch[], left: number, width: number): SvgBlock {
  let [x, y] = [left, 6];
  const parts = entries.map(({ fill, name, note }) => {
    const label = `${shorten(name, 44)}${note ? `, ${note}` : ''}`;
    const length = 16 + textWidth(label, 12);
    if (x > left && x + length > width) [x, y] = [left, y + 18];
    const entry = rectangle(x, y, 11, 11, fill) + svgText(x + 16, y + 10, label, { size: 12 });
    x += length + 14;
    return entry;
  });
  return { height: y + 18, parts };
}
