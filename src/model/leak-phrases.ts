// A leak's line, holder and cure, in the same words everywhere. The text holds outside names.
import type { LeakSite } from './client.ts';
import { counted, formatFineBytes } from './format.ts';

export const sitePlace = ({ file, line }: Partial<LeakSite>): string | undefined =>
  file && (line === undefined ? file : `${file}:${line}`);

export const stepRate = ({ bytesPerStep }: LeakSite): string => `${formatFineBytes(bytesPerStep)} a step`;

const shareOf = ({ share }: LeakSite): string | undefined =>
  share === undefined ? undefined : `${Math.round(100 * Math.min(1, share))}% of the growth`;

const withFunction = (leak: LeakSite): string | undefined =>
  leak.file && sitePlace(leak) + (leak.function ? ` in ${leak.function}` : '');

/** What the program gets through in that time, to two figures. */
export function stepsIn(seconds: number, { bytesPerSecond, bytesPerStep }: LeakSite): string | undefined {
  const steps = Math.ceil((seconds * bytesPerSecond) / bytesPerStep);
  return steps > 0 && steps < Infinity ? counted(Number(steps.toPrecision(2)), 'step') : undefined;
}

/** For the end of a short line, such as ` at train.py:22, held by predictions`. */
export const atSite = ([leak]: Partial<LeakSite>[] = []): string =>
  (leak?.file ? ` at ${sitePlace(leak)}` : '') + (leak?.holder ? `, held by ${leak.holder}` : '');

/** A clause, with no source text. */
export function siteClause(leak: LeakSite): string {
  const [place, share] = [withFunction(leak), shareOf(leak)];
  const amount = stepRate(leak) + (share ? ` (${share})` : '');
  if (!place) return leak.holder ? `${leak.holder} keeps ${amount}` : `${amount} comes from no known line`;
  return `${place} allocates ${amount}, ${leak.holder ? `held by ${leak.holder}` : 'and no holder was found'}`;
}

/** A sentence, where the client found a holder. */
export function siteCure([leak]: Partial<LeakSite>[] = []): string | undefined {
  if (leak?.cure && leak.holder) return `For what "${leak.holder}" holds: ${leak.cure}.`;
  return leak?.file && `Look for what keeps the tensors that are made at ${sitePlace(leak)}.`;
}

/** Each line has its label, so that a view can align them. */
export function siteDetails(leak: LeakSite): { label: string; text: string }[] {
  const { code, holder, holderIs, keepsGraph, cure } = leak;
  const place = withFunction(leak);
  const graphs = keepsGraph && 'which keeps autograd graphs';
  return Object.entries({
    'allocated at': place ? place + (code ? `: ${code}` : '') : 'no line is known',
    'held by': holder ? [holder, holderIs, graphs].filter(Boolean).join(', ') : 'no holder was found',
    cure,
    explains: (place || holder) && shareOf(leak),
  }).flatMap(([label, text]) => (text ? { label, text } : []));
}
