// The picture's section on the processes that have a Python client.
import { formatBytes } from '../model/format.ts';
import { CRITICAL } from '../views/charts/palette.ts';
import { lengthsOf, SCOPE_FIGURES, type Profile, type ScopeRow } from '../views/charts/profile.ts';
import { shorten } from '../views/text-layout.ts';
import { column, FAINT, heading, INNER, legend, paragraph, space, type SvgBlock } from './svg-blocks.ts';
import { lettersIn, rectangle, svgText, type TextStyle } from './svg-parts.ts';
import { leftOut, PROFILES_TITLE } from './words.ts';

const MAX = { profiles: 6, scopes: 8 };
const [BAR_HEIGHT, FIGURE_WIDTH, LABEL_WIDTH] = [16, 100, 100];
const NAME_WIDTH = INNER - SCOPE_FIGURES.length * FIGURE_WIDTH;

function row({ name, figures, isLeaking, mark }: ScopeRow, plain: TextStyle): SvgBlock {
  const style = isLeaking ? { ...plain, fill: CRITICAL.hex } : plain;
  const label = shorten(name, lettersIn(NAME_WIDTH, 12) - 10) + (mark && ` (${mark})`);
  const cells = figures.map((figure, at) =>
    svgText(NAME_WIDTH + (at + 1) * FIGURE_WIDTH, 14, figure, { ...style, anchor: 'end' }),
  );
  return { height: 18, parts: [svgText(0, 14, label, style), ...cells] };
}

function leakBlock({ headline, details }: Profile['leaks'][number]): SvgBlock {
  const rows = details.map(({ label, text }) => {
    const { height, parts } = paragraph(text, {}, LABEL_WIDTH, INNER - LABEL_WIDTH);
    return { height, parts: [svgText(0, 14, label, FAINT), ...parts] };
  });
  return column([space(4), paragraph(headline, { bold: true, fill: CRITICAL.hex }), ...rows, space(4)]);
}

function profileBlock({ title, total, parts, facts, leaks, scopes }: Profile): SvgBlock {
  const lengths = lengthsOf(parts, INNER);
  let x = 0;
  const bar = parts.map(({ colour }, at) => {
    const length = lengths[at] || 0;
    return rectangle((x += length) - length, 4, Math.max(0, length - 1), BAR_HEIGHT, colour.hex);
  });
  const key = parts.map(({ name, bytes, colour }) => ({ fill: colour.hex, name, note: formatBytes(bytes) }));
  const heads: ScopeRow = { name: 'SCOPE', figures: [...SCOPE_FIGURES], isLeaking: false, mark: '' };
  const more = scopes.length - MAX.scopes;
  return column([
    paragraph(`${title}: ${total}`, { size: 14, bold: true }),
    { height: BAR_HEIGHT + 4, parts: bar },
    legend(key, 0, INNER),
    paragraph(facts.join(' · '), FAINT),
    ...leaks.map(leakBlock),
    ...(scopes.length > 0 ? [row(heads, { ...FAINT, size: 11 })] : []),
    ...scopes.slice(0, MAX.scopes).map((scope) => row(scope, { size: 12 })),
    paragraph(more > 0 ? `The HTML report has ${more} more of its scopes.` : '', FAINT),
    space(14),
  ]);
}

export function profileBlocks(profiles: Profile[]): SvgBlock[] {
  if (profiles.length === 0) return [];
  return [
    heading(PROFILES_TITLE),
    ...profiles.slice(0, MAX.profiles).map(profileBlock),
    paragraph(leftOut(MAX.profiles, profiles.length, 'processes'), FAINT),
  ];
}
