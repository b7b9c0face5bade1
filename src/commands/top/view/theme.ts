// Styles. Without colour there is still bold and inverse, and owners differ by their fill.

/** With colour, and without. */
const TONES = {
  bold: ['1', '1'],
  dim: ['2', ''],
  red: ['31', '1'],
  green: ['32', ''],
  yellow: ['33', ''],
  cyan: ['36', ''],
  heading: ['1;4', '1;4'],
  selected: ['7', '7'],
  notice: ['33;7', '7'],
  alarm: ['31;7', '7'],
} as const;

type StyleName = keyof typeof TONES;

export interface Theme {
  /** Owners take 256 colours. */
  hasOwnerColours: boolean;
  paint(tone: StyleName | undefined, text: string): string;
}

const styled = (code: string | undefined, text: string): string =>
  code && text ? `\x1b[${code}m${text}\x1b[0m` : text;

/** `colourDepth` is in bits, as Node reports it. */
export function makeTheme(colourDepth: number): Theme {
  return {
    hasOwnerColours: colourDepth >= 8,
    paint: (tone, text) => styled(tone && TONES[tone][colourDepth > 1 ? 0 : 1], text),
  };
}
