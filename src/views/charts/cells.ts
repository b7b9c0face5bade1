// A grid of terminal cells. Nothing can be drawn outside it.
import stringWidth from 'string-width';
import { printable } from '../../model/format.ts';
import type { Colour } from './palette.ts';

interface TerminalCell {
  glyph: string;
  ink?: Colour;
  ground?: Colour;
}

let segmenter: Intl.Segmenter | undefined;

/** One entry for each cell: a wide character is followed by an empty one, and one with no width is dropped. */
export function glyphsOf(text: string): string[] {
  if (/^[ -~│-╿]*$/.test(text)) return [...text];
  return [...(segmenter ??= new Intl.Segmenter()).segment(printable(text))].flatMap(({ segment }) =>
    Array.from({ length: stringWidth(segment) }, (_, at) => (at === 0 ? segment : '')),
  );
}

export class Cells {
  private readonly grid: TerminalCell[][];

  constructor(
    private readonly columns: number,
    rows: number,
  ) {
    this.grid = Array.from({ length: rows }, () => Array.from({ length: columns }, () => ({ glyph: ' ' })));
  }

  set(column: number, row: number, glyph: string, ink?: Colour, ground?: Colour): void {
    const cells = this.grid[row];
    if (cells && column >= 0 && column < this.columns) cells[column] = { glyph, ink, ground };
  }

  isBlank(column: number, row: number, width = 1): boolean {
    const cells = this.grid[row]?.slice(Math.max(0, column), column + width) ?? [];
    return cells.length === width && cells.every(({ glyph }) => glyph === ' ');
  }

  write(column: number, row: number, text: string, ink?: Colour): void {
    const glyphs = glyphsOf(text);
    glyphs.forEach((glyph, at) => {
      const isCut = glyphs[at + 1] === '' && column + at + 1 >= this.columns;
      this.set(column + at, row, isCut ? ' ' : glyph, ink);
    });
  }

  lines(colours: boolean): string[] {
    return this.grid.map((cells) => {
      let [line, current] = ['', ''];
      for (const { glyph, ink, ground } of cells) {
        const style =
          colours && ink ? `\x1b[38;5;${ink.ansi}m${ground ? `\x1b[48;5;${ground.ansi}m` : ''}` : '';
        if (style !== current) line += (current && '\x1b[39;49m') + style;
        current = style;
        line += glyph;
      }
      return current ? `${line}\x1b[39;49m` : line.trimEnd();
    });
  }
}
