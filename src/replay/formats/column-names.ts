// What a column's name says that it holds.
import { MiB } from '../../model/format.ts';
import { unitBytes } from './amounts.ts';
import { wandbMeaning } from './wandb.ts';

export const SIZE_ROLES = ['used', 'total', 'free', 'peak'] as const;
const LABEL_ROLES = ['gpu', 'uuid', 'mig', 'host', 'pid', 'name', 'owner'] as const;
export const ROLES = ['time', 'date', ...SIZE_ROLES, ...LABEL_ROLES] as const;
export type Role = (typeof ROLES)[number];

export interface ColumnMeaning {
  role: Role;
  /** Of two columns with one role, the higher is taken. */
  rank: number;
  /** In bytes, or in seconds. */
  unit?: number;
  /** The unit as it is written. */
  unitWord?: string;
  /** Where each GPU has its own columns. */
  gpu?: string;
  /** Where each machine or run has its own too. */
  host?: string;
}

/** The better name first. */
const LABELS: Record<(typeof LABEL_ROLES)[number], string[]> = {
  gpu: [
    ...[
      'gpu',
      'index',
      'gpuindex',
      'gpuid',
      'gpuidx',
      'gpunum',
      'gpunumber',
      'gpuno',
      'deviceindex',
      'device',
    ],
    ...['deviceid', 'card', 'pcibusid', 'gpubusid', 'busid', 'serial', 'gpuserial'],
  ],
  uuid: ['uuid', 'gpuuuid'],
  mig: ['mig', 'gpuinstanceid', 'giid'],
  host: ['host', 'hostname', 'node', 'nodename', 'machine', 'server', 'instance'],
  pid: ['pid', 'processid', 'processpid'],
  name: ['processname', 'process', 'command', 'cmd', 'comm', 'name'],
  owner: ['owner', 'user', 'username'],
};

const set = (words: string): Set<string> => new Set(words.split(' '));
const TIME_UNITS = new Map(
  Object.entries({
    'ns nanoseconds': 1e-9,
    'us microseconds': 1e-6,
    'ms millis milliseconds': 1e-3,
    's sec secs second seconds': 1,
    'min mins minute minutes': 60,
    'h hr hrs hour hours': 3600,
  }).flatMap(([words, seconds]) => words.split(' ').map((word) => [word, seconds] as const)),
);
const TIME_WORDS = set('timestamp datetime time ts t elapsed unix unixtime walltime uptime');
const TIME_FILLERS = set('date stamp epoch utc iso local wall since start relative rel sample in 8601');
const GPU_WORDS = set('gpu vram fb cuda card gpumem');
const MEMORY_WORDS = set('mem memory');
const FILLERS = set('dcgm fi dev device nvidia smi process proc current in');
/** rocm-smi's "Total Used Memory" is the used one. */
const SIZE_WORDS = [
  ['peak', set('peak max')],
  ['used', set('used usage use allocated alloc')],
  ['free', set('free available avail')],
  ['total', set('total capacity limit')],
] as const;
/** nvidia-smi's own field names, and DCGM's. */
const ALWAYS_MIB = /^(memory\.(used|total|free)|used_(gpu_)?memory|dcgm_fi_dev_fb_\w+)$/i;

export function wordsOf(name: string): string[] {
  const spaced = name.replace(/([KMGT]i) ?B/g, ' $1B ').replace(/([a-z]{2})([A-Z])/g, '$1 $2');
  const parted = spaced.toLowerCase().replace(/\b(mem|memory)(used|total|free)\b/, '$1 $2');
  return parted.match(/\p{L}+|\d+|%/gu) ?? [];
}

function timeMeaning(words: string[]): ColumnMeaning | undefined {
  if (words.join() === 'date') return { role: 'date', rank: 1 };
  const unit = words.map((word) => TIME_UNITS.get(word)).find(Boolean);
  const isTime = words.some((word) => TIME_WORDS.has(word));
  const isKnown = (word: string): boolean =>
    TIME_WORDS.has(word) || TIME_FILLERS.has(word) || TIME_UNITS.has(word);
  // Alone, "epoch" counts passes over a training set, and "min" is a minimum.
  if (!words.every(isKnown) || !(isTime || (unit && words.join() !== 'min'))) return undefined;
  return { role: 'time', rank: /stamp|datetime/.test(words.join('')) ? 3 : isTime ? 2 : 1, unit };
}

function sizeMeaning(name: string, words: string[]): ColumnMeaning | undefined {
  const has = (some: Set<string>): boolean => words.some((word) => some.has(word));
  const unitWord = words.find((word) => unitBytes(word));
  const gpu = words.find((word) => /^\d+$/.test(word));
  const sets = [GPU_WORDS, MEMORY_WORDS, FILLERS, ...SIZE_WORDS.map(([, some]) => some)];
  if (!words.every((word) => word === unitWord || word === gpu || sets.some((some) => some.has(word))))
    return undefined;
  const said = SIZE_WORDS.find(([, some]) => has(some))?.[0];
  const isMemory =
    has(MEMORY_WORDS) || (unitWord !== undefined && name.length > 1) || /vram|fb|gpumem/.test(words.join());
  // "GPU usage" is how busy it is.
  if (!isMemory && !(said && (words.length === 1 || words.join() === 'used,total'))) return undefined;
  const unit = unitWord ? unitBytes(unitWord) : ALWAYS_MIB.test(name) ? MiB : undefined;
  const rank = (has(GPU_WORDS) ? 4 : 0) + (words.includes('used') ? 2 : said ? 1 : 0);
  return { role: said ?? 'used', rank, unit, unitWord, gpu };
}

export function meaningOf(name: string): ColumnMeaning | undefined {
  const exported = wandbMeaning(name);
  if (exported) return exported;
  const words = name.length > 80 ? [] : wordsOf(name);
  // "2 MiB" is a figure, and "[MiB]" the end of a name.
  if (words.length === 0 || /^(\d|[[(]\w+[\])]$)/.test(name)) return undefined;
  for (const role of LABEL_ROLES) {
    const at = LABELS[role].indexOf(words.join(''));
    if (at >= 0) return { role, rank: -at };
  }
  return timeMeaning(words) ?? sizeMeaning(name, words);
}

/** The unit in a name that is otherwise unknown, as in `heap [MiB]`. */
export function unitIn(name: string, role: Role): number | undefined {
  return wordsOf(name)
    .map((word) => (role === 'time' ? TIME_UNITS.get(word) : unitBytes(word)))
    .findLast(Boolean);
}
