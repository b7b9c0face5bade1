// Which column holds what.
import { ProblemError } from '../../model/problem.ts';
import { ALLOCATOR_COLUMNS, type AllocatorFigures } from '../../model/recording.ts';
import { quote } from './log-info.ts';
import {
  meaningOf,
  ROLES,
  SIZE_ROLES,
  unitIn,
  wordsOf,
  type ColumnMeaning,
  type Role,
} from './column-names.ts';
import { parseMoment } from './times.ts';

export const ROCM_USED = 'VRAM Total Used Memory (B)';
const MODEL = /^(gpu[ _.]?(name|model)|card series)$/i;

export interface LogColumn extends ColumnMeaning {
  at: number;
  name: string;
  /** It stands for the used memory, which is the total less this. */
  isFree?: boolean;
}

type Columns = Partial<Record<Role, LogColumn>>;

export type SizeColumns = Columns & { used: LogColumn };

export interface Layout extends Columns {
  names: string[];
  /** The size columns: one set, or one for each GPU where they stand side by side. */
  sizes: SizeColumns[];
  /** Columns that could as well be the used one. */
  rivals: LogColumn[];
  /** Where a recording has its Python clients' figures. */
  allocator: { key: keyof AllocatorFigures; at: number }[];
  /** Where a recording has the memory of other containers, or -1. */
  otherContainersAt: number;
  /** Where the card's model is, or -1. */
  modelAt: number;
}

function best(columns: LogColumn[]): Columns {
  const chosen: Columns = {};
  for (const column of columns)
    if (column.rank > (chosen[column.role]?.rank ?? -Infinity)) chosen[column.role] = column;
  return chosen;
}

/** `pairs` are `role=name`, and beat what the names say. */
function columnsOf(names: string[], pairs: string[]): LogColumn[] {
  const given = new Map(
    pairs.map((pair) => [
      pair
        .replace(/^[^=]*=/, '')
        .trim()
        .toLowerCase(),
      meaningOf(pair.replace(/=.*/, '')),
    ]),
  );
  return names.flatMap((name, at) => {
    const chosen = given.get(name.toLowerCase());
    const own = meaningOf(name);
    if (chosen) {
      const unit = chosen.unit ?? own?.unit ?? unitIn(name, chosen.role);
      return { role: chosen.role, rank: Infinity, unit, at, name };
    }
    // rocm-smi's "GPU ID" and "Device ID" are the model's.
    if (own && at === 0 && name === 'device' && names.includes(ROCM_USED))
      return { ...own, rank: 1, at, name };
    if (own) return { ...own, at, name };
    // A loop that puts the date before every line puts it before the header too.
    return at === 0 && (parseMoment(name) || /^\d{10}(\.\d+)?$/.test(name))
      ? { role: 'time' as const, rank: 0, at, name }
      : [];
  });
}

/** Of one of a recording's names, which a spreadsheet's user may have tidied. */
const placeOf = (name: string, names: string[]): number =>
  names.findIndex((other) => other.length <= name.length + 2 && wordsOf(other).join('_') === name);

/** Without a pid and a used figure beside them, "allocated" is the used memory and "limit" the total. */
function allocatorColumns(names: string[], columns: LogColumn[]): Layout['allocator'] {
  if (!columns.some(({ role }) => role === 'pid')) return [];
  const own = Object.entries(ALLOCATOR_COLUMNS).flatMap(([name, key]) => {
    const at = placeOf(name, names);
    const isTaken = columns.some((column) => column.at === at && column.rank === Infinity);
    return at < 0 || isTaken ? [] : { key, at };
  });
  const hasUsed = columns.some(({ role, at }) => role === 'used' && !own.some((one) => one.at === at));
  return hasUsed && own.some(({ key }) => key === 'allocatedBytes') ? own : [];
}

/** `equals` are the best columns of used memory. A size column that names no GPU serves them all. */
function sizeColumns(columns: LogColumn[], equals: LogColumn[]): SizeColumns[] {
  const byGpu = new Map<string | undefined, LogColumn[]>();
  for (const column of columns) {
    if (column.role === 'used' || !SIZE_ROLES.some((role) => role === column.role)) continue;
    byGpu.set(column.gpu, Object.values(best([...(byGpu.get(column.gpu) ?? []), column])));
  }
  const sizes = new Map<string, SizeColumns>();
  for (const used of equals) {
    const key = `${used.host}\n${used.gpu}`;
    const others = [...(byGpu.get(used.gpu) ?? []), ...(byGpu.get(undefined) ?? [])];
    if (!sizes.has(key)) sizes.set(key, { ...best(others), used });
  }
  return [...sizes.values()];
}

/** Nothing, unless the names have a column of used or of free memory. */
export function layoutOf(names: string[], pairs: string[] = []): Layout | undefined {
  const named = columnsOf(names, pairs);
  const allocator = allocatorColumns(names, named);
  const columns = named.filter((column) => !allocator.some(({ at }) => at === column.at));
  if (!columns.some(({ role }) => role === 'used' || role === 'pid'))
    for (const free of columns.filter(({ role }) => role === 'free'))
      columns.push({ ...free, role: 'used', isFree: true });
  const chosen = best(columns);
  const { used } = chosen;
  if (!used) return undefined;
  const equals = columns.filter(({ role, rank }) => role === 'used' && rank === used.rank);
  // The same figure may be given again in another unit.
  const rivals = equals.filter(
    ({ gpu, host, unit, name }) =>
      gpu === used.gpu && host === used.host && unit === used.unit && name !== used.name,
  );
  const { time, date, pid } = chosen;
  return {
    ...chosen,
    time: time ?? date,
    date: time && date,
    // Without a pid, "name" is the card's model.
    name: pid && chosen.name,
    owner: pid && chosen.owner,
    names,
    sizes: sizeColumns(columns, equals),
    rivals,
    allocator,
    otherContainersAt: placeOf('other_containers_bytes', names),
    modelAt: names.findIndex((name) => MODEL.test(name) || (!pid && name.toLowerCase() === 'name')),
  };
}

export function checkLayout({ used, rivals: [rival] }: Layout): void {
  if (!used || !rival) return;
  throw new ProblemError(
    `both ${quote(used.name)} and ${quote(rival.name)} may be the used memory`,
    `Choose one, as in --columns 'used=${used.name}'`,
  );
}

/** The two forms of --columns. */
export function splitColumnsOption(columns: string[] = []): { names?: string[]; pairs: string[] } {
  const pairs = columns.filter((column) => column.includes('='));
  return { names: pairs.length === 0 && columns.length > 0 ? columns : undefined, pairs };
}

/** Throws what it expected. */
export function parseColumnsOption(text: string): string[] {
  const columns = text.split(',').map((column) => column.trim());
  const { names, pairs } = splitColumnsOption(columns);
  if (names && !layoutOf(names)) throw new Error('expected one column to be called used, as in time,_,used');
  if (!names && (pairs.length < columns.length || !pairs.every((pair) => meaningOf(pair.replace(/=.*/, '')))))
    throw new Error(`expected only ROLE=NAME pairs, with roles among ${ROLES.join(', ')}`);
  return columns;
}
