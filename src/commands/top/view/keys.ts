// What each key does. It is pure: whatever reaches beyond the view is returned as an action.
import { printable } from '../../../model/format.ts';
import { selectedIndex, EXPORT_KEYS, RANGES, SORTS, TABS } from './state.ts';
import type { ViewState, ExportFormat, TabContent } from './state.ts';
import { clamp } from './layout.ts';

export type Action =
  'quit' | 'suspend' | 'redraw' | 'refresh' | 'diagnose' | 'cleanup' | 'deep cleanup' | ExportFormat;
/** Changes to the state, or an action, or both. */
export type KeyResult = Partial<ViewState> & { action?: Action };

const MAX_TYPED = 80;
/** In pairs, up then down: by a row, by a page, and to the end. */
const MOVES = ['Up', 'Down', 'k', 'j', 'PageUp', 'PageDown', 'Home', 'End', 'g', 'G'];
const ANY_TIME: Record<string, Action> = { 'Ctrl-c': 'quit', 'Ctrl-z': 'suspend', 'Ctrl-l': 'redraw' };
const CLEANUP_KEYS: Record<string, Action> = { y: 'cleanup', a: 'deep cleanup' };

function after<T>(items: readonly T[], item: T, step: number): T {
  return items.at((items.indexOf(item) + step) % items.length) ?? item;
}

function edited(text: string, key: string): string {
  const characters = [...text];
  if (key === 'Backspace') return characters.slice(0, -1).join('');
  if (key === 'Ctrl-u') return '';
  return [...key].length === 1 && characters.length < MAX_TYPED ? text + key : text;
}

function applyThresholds(draft: string): KeyResult {
  const numbers = draft
    .split(/[\s,/%]+/)
    .filter(Boolean)
    .map(Number);
  if (numbers.length === 0)
    return { mode: undefined, thresholds: undefined, status: { text: 'Thresholds are reset.' } };
  const [warningPercent = NaN, criticalPercent = NaN] = numbers;
  if (
    numbers.length !== 2 ||
    !(warningPercent > 0 && warningPercent <= criticalPercent && criticalPercent <= 100)
  )
    return { status: { text: 'Expected two numbers up to 100, the lower first', isError: true } };
  const text = `This view now uses ${warningPercent}% and ${criticalPercent}%. Alerts keep their own thresholds.`;
  return { mode: undefined, thresholds: { warningPercent, criticalPercent }, status: { text } };
}

function move(key: string, { selected }: ViewState, page: () => TabContent): KeyResult | undefined {
  const list = MOVES.includes(key) ? page().list : undefined;
  if (!list) return undefined;
  const { name, keys, pageRows } = list;
  const place = MOVES.indexOf(key);
  const rows = [1, 1, pageRows, keys.length, keys.length][Math.floor(place / 2)] ?? 0;
  const index = clamp(selectedIndex(keys, selected[name]) + (place % 2 ? rows : -rows), 0, keys.length - 1);
  // At the top the selection follows no row, so that the list stays at its newest or largest.
  return { scopePage: 0, selected: { ...selected, [name]: index === 0 ? undefined : keys[index] } };
}

function onTab(key: string, state: ViewState): KeyResult | undefined {
  const { tab, selected } = state;
  const fromTop = { selected: { ...selected, process: undefined } };
  if (key === '/') return { ...fromTop, tab: 'Processes', mode: 'filter' };
  if (tab === 'Processes' && key === 's')
    return { ...fromTop, sort: after(SORTS, state.sort, 1), isReversed: false };
  if (tab === 'Processes' && key === 'S') return { ...fromTop, isReversed: !state.isReversed };
  if (tab === 'Profiles' && key === 'n') return { scopePage: state.scopePage + 1 };
  if (tab === 'Events' && key === 'a') return { hidesJobs: !state.hidesJobs };
  if (tab !== 'Timeline' || !'+=-'.includes(key)) return undefined;
  const range =
    key === '-'
      ? RANGES.find((one) => one > state.rangeSeconds)
      : RANGES.findLast((one) => one < state.rangeSeconds);
  return { rangeSeconds: range ?? state.rangeSeconds };
}

function askCleanup({ process }: TabContent): KeyResult {
  if (process?.client?.acceptsCleanup) return { mode: 'cleanup', cleanupOf: process };
  const reason = process?.client ? 'its watchdog is off' : 'it does not use the Python client';
  const text = process
    ? `${printable(process.name)} (${process.pid}) takes no cleanup requests: ${reason}.`
    : 'To clean up, choose a process in Processes or Profiles.';
  return { status: { text, isError: true } };
}

function anywhere(key: string, state: ViewState, page: () => TabContent): KeyResult {
  if (key === 'c') return askCleanup(page());
  const device = key === 'Enter' && page().device;
  const { tab, selected } = state;
  const bindings: [keys: string[], KeyResult][] = [
    [['q', 'Q'], { action: 'quit' }],
    [['Tab', 'Right'], { tab: after(TABS, tab, 1) }],
    [['Shift-Tab', 'Left'], { tab: after(TABS, tab, -1) }],
    ...TABS.map((one, at): [string[], KeyResult] => [[String(at + 1)], { tab: one }]),
    [['Enter'], device ? { tab: 'Timeline', selected: { ...selected, device } } : {}],
    [['Escape'], { filter: '' }],
    [['p', ' '], { isPaused: !state.isPaused }],
    [['r'], { action: 'refresh' }],
    [['t'], { mode: 'thresholds', draft: '' }],
    [['e'], { mode: 'export' }],
    [['d'], { action: 'diagnose' }],
    [['?', 'h'], { mode: 'help' }],
  ];
  return bindings.find(([keys]) => keys.includes(key))?.[1] ?? {};
}

/** `key` is one character, or a name such as `Enter` or `Ctrl-c`. `page` gives what is on screen. */
export function press(key: string, state: ViewState, page: () => TabContent): KeyResult {
  if (ANY_TIME[key]) return { action: ANY_TIME[key] };
  const close = { mode: undefined };
  switch (state.mode) {
    case 'help':
      return move(key, state, page) ?? (key === 'q' ? { action: 'quit' } : close);
    case 'export':
      return { ...close, action: Object.entries(EXPORT_KEYS).find(([letter]) => letter === key)?.[1] };
    case 'cleanup':
      return { ...close, action: CLEANUP_KEYS[key] };
    case 'filter':
      if (key === 'Escape') return { ...close, filter: '' };
      return key === 'Enter' ? close : { filter: edited(state.filter, key) };
    case 'thresholds':
      if (key === 'Escape') return close;
      return key === 'Enter' ? applyThresholds(state.draft) : { draft: edited(state.draft, key) };
    default:
      return move(key, state, page) ?? onTab(key, state) ?? anywhere(key, state, page);
  }
}
