// Numbers and sizes as logs spell them.
import { GiB, MiB } from '../../model/format.ts';
import { ProblemError } from '../../model/problem.ts';
import type { InputOptions } from '../../model/recording.ts';
import { quote, type LogInfo } from './log-info.ts';

export type Decimal = NonNullable<InputOptions['decimal']>;

const PLAIN = /^\d+$/;
const USUAL = /^\d+( MiB)?$/;
const SIZE = /^\+?([\d.,](?:[\d.,'’_\s]{0,30}\d)?\.?(?:e[+-]?\d+)?)\s*([a-z]*)$/i;
const SPELLINGS = {
  point: /^(\d*|[1-9]\d{0,2}([,'’_\s]\d{2,3})*[,'’_\s]\d{3})(\.\d*)?(e[+-]?\d+)?$/i,
  comma: /^(\d*|[1-9]\d{0,2}([.'’_\s]\d{3})+)(,\d*)?(e[+-]?\d+)?$/i,
};
/** No device comes near this, while a driver's "not available" is 2^64 - 1. */
export const MAX_BYTES = 2 ** 50;

/** MB and GB are binary too: scripts write them over nvidia-smi's MiB. */
export function unitBytes(word: string): number | undefined {
  const match = /^(?:b|bytes?|([kmgt])(?:i?b|i|i?bytes)?)$/i.exec(word);
  return match ? 1024 ** (match[1] ? 'kmgt'.indexOf(match[1].toLowerCase()) + 1 : 0) : undefined;
}

/** NaN for what is not a number, or is negative. */
export function parseNumber(text: string, decimal: Decimal): number {
  if (PLAIN.test(text)) return Number(text);
  if (text === '' || !SPELLINGS[decimal].test(text)) return NaN;
  return Number(
    decimal === 'point' ? text.replace(/[,'’_\s]/g, '') : text.replace(/[.'’_\s]/g, '').replace(',', '.'),
  );
}

/** A size's number and unit, as they are written. */
export function splitSize(text: string): [amount: string, unit: string] | undefined {
  const [, amount, unit = ''] = SIZE.exec(text) ?? [];
  return amount !== undefined && (unit === '' || unitBytes(unit)) ? [amount, unit] : undefined;
}

/** The two sizes of `4000MiB / 24576MiB`. One unit at the end is that of both. */
export function splitPair(text: string): [part: string, whole: string] | undefined {
  if (!text.includes('/')) return undefined;
  const [part = '', whole = '', ...more] = text.split('/').map((half) => half.trim());
  const [own, last] = [splitSize(part), splitSize(whole)];
  return own && last && more.length === 0 ? [own[1] ? part : part + last[1], whole] : undefined;
}

export const isSize = (text: string): boolean =>
  USUAL.test(text) || splitSize(text) !== undefined || splitPair(text) !== undefined;

/** A cell's own unit beats its column's. */
export function parseBytes(text: string, columnUnit: number, decimal: Decimal): number | undefined {
  if (text === '') return undefined;
  const [amount = '', unit = ''] = PLAIN.test(text) ? [text] : (splitSize(text) ?? []);
  const bytes = Math.round(
    parseNumber(amount, decimal) * (unit === '' ? columnUnit : (unitBytes(unit) ?? NaN)),
  );
  return bytes < MAX_BYTES ? bytes : undefined;
}

export interface AmountWithUnit {
  amount: string;
  /** Where it is known. */
  unitBytes?: number;
  isTime?: boolean;
}

/** Which mark is the decimal one, from numbers that can be read only one way. Nothing if none has a mark. */
export function findDecimal(figures: AmountWithUnit[], delimiter: string | undefined): Decimal | undefined {
  const fits = (decimal: Decimal): number =>
    figures.filter(({ amount }) => SPELLINGS[decimal].test(amount)).length;
  const [point, comma] = [fits('point'), fits('comma')];
  if (point !== comma) return point > comma ? 'point' : 'comma';
  const marked = figures.filter(({ amount }) => /^\d{1,3}[.,]\d{3}$/.test(amount));
  if (marked.length === 0) return undefined;
  // No device has a thousand GiB.
  const large = marked.find(({ unitBytes = 0 }) => unitBytes >= GiB);
  if (large) return large.amount.includes(',') ? 'comma' : 'point';
  // JSON's own numbers have a decimal point, and where commas part the cells they are not decimal.
  const isUnclear = ({ amount, isTime }: AmountWithUnit): boolean =>
    delimiter === undefined ? amount.includes(',') : delimiter !== ',' || (amount.includes('.') && !isTime);
  const example = marked.find(isUnclear)?.amount;
  if (!example) return 'point';
  throw new ProblemError(
    `${quote(example)} may have a decimal mark or a thousands mark`,
    'Give --decimal point or --decimal comma',
  );
}

/** For figures with no unit: the only one in which the largest is a likely amount of GPU memory. */
export function inferUnit(largest: number, subject: string, logInfo: LogInfo): number {
  const name = largest >= 256 * MiB ? 'bytes' : largest > 300 && largest < 300_000 ? 'MiB' : undefined;
  if (!name) throw new ProblemError(`${subject} has no unit`, 'Give one, such as --unit MiB');
  logInfo.notes.add(`${subject} has no unit, and was read as ${name} from its size. --unit sets another`);
  return name === 'MiB' ? MiB : 1;
}
