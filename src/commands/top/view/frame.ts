// The whole screen: the title, the tabs, one page, the status line and the keys.
import { formatBytes, printable } from '../../../model/format.ts';
import { capacityOf } from '../../../model/reading.ts';
import { describeProblem } from '../../../model/problem.ts';
import { cut, widthOf, wrap } from '../../../views/text-layout.ts';
import { events } from './events.ts';
import { help } from './help.ts';
import { overview } from './overview.ts';
import { processes } from './processes.ts';
import { profiles } from './profiles.ts';
import { TABS, type ViewState, type ViewData, type TabContent, type ViewContext, type Tab } from './state.ts';
import { clock, fill, spread } from './layout.ts';
import type { Theme } from './theme.ts';
import { timeline } from './timeline.ts';
import { soleModel } from './labels.ts';

const MIN_SIZE = { columns: 40, rows: 8 };
const MAX_STATUS_ROWS = 3;
const PAGES: Record<Tab, (context: ViewContext) => TabContent> = {
  Overview: overview,
  Processes: processes,
  Timeline: timeline,
  Events: events,
  Profiles: profiles,
};
const TAB_KEYS: Record<Tab, string[]> = {
  Overview: ['↑↓ device', 'Enter timeline'],
  Processes: ['s sort', '/ filter', 'Enter timeline'],
  Timeline: ['↑↓ device', '+- zoom'],
  Events: ['a jobs', 'Enter timeline'],
  Profiles: ['↑↓ process', 'c clean up', 'Enter timeline'],
};
const MODE_KEYS: Record<NonNullable<ViewState['mode']>, string[]> = {
  help: ['Esc back', '↑↓ scroll', 'q quit'],
  filter: ['Enter keep', 'Esc clear'],
  thresholds: ['Enter apply', 'Esc cancel'],
  export: ['c CSV', 'j JSON', 'p PNG', 'h HTML', 'Esc cancel'],
  cleanup: ['y yes', 'Esc no', 'a also collect garbage'],
};

type FrameContext = Omit<ViewContext, 'snapshot'> & Pick<ViewData, 'snapshot'>;

function title({ snapshot, lost, receivedAt, url, state, theme, width }: FrameContext): string {
  const at = receivedAt === undefined ? '' : ` ${clock(receivedAt)}`;
  let badge = theme.paint('green', 'live') + at;
  if (state.isPaused) badge = theme.paint('notice', ` PAUSED${at} `);
  else if (lost) badge = theme.paint('alarm', ' NO DATA ');
  else if (!snapshot) badge = 'starting';
  const driver = snapshot?.devices.find(({ driverVersion }) => driverVersion)?.driverVersion;
  const facts = [
    snapshot?.hostname,
    url,
    !snapshot?.demo && snapshot?.backends.map(({ backend }) => backend).join('+'),
    snapshot && soleModel(snapshot),
    driver && !snapshot?.demo && `driver ${driver}`,
  ];
  const demo = snapshot?.demo ? `${theme.paint('yellow', 'demo data')} · ` : '';
  return spread(
    `${theme.paint('bold', 'gpumem')}  ${demo}${printable(facts.filter(Boolean).join(' · '))}`,
    badge,
    width,
  );
}

function tabs({ snapshot, state, theme, width }: FrameContext): string {
  const labels = TABS.map((tab, at) => {
    if (tab === state.tab && state.mode !== 'help') return theme.paint('selected', `[${at + 1} ${tab}]`);
    return ` ${theme.paint('cyan', String(at + 1))}${width < 62 ? '' : ` ${tab}`} `;
  }).join('');
  if (!snapshot) return labels;
  const { warningPercent, criticalPercent } = snapshot.thresholds;
  const mark = state.thresholds ? '*' : '';
  const levels = [
    `warning ${warningPercent}%  critical ${criticalPercent}%`,
    `${warningPercent}%/${criticalPercent}%`,
  ]
    .map((text) => text + mark)
    .find((text) => widthOf(labels) + text.length < width);
  return levels ? spread(labels, theme.paint(mark ? 'yellow' : 'dim', levels), width) : labels;
}

function totals({ snapshot }: FrameContext): string {
  const read =
    snapshot?.devices.filter(({ usedBytes, totalBytes }) => usedBytes !== undefined && totalBytes) ?? [];
  // The host's memory is no GPU's, and the two make no sum.
  const gpus = read.filter(({ gpu }) => gpu !== 'host');
  const sum = (sizes: (number | undefined)[]): string =>
    formatBytes(sizes.reduce<number>((all, bytes = 0) => all + bytes, 0));
  return gpus.length > 1
    ? `${sum(gpus.map(({ usedBytes }) => usedBytes))} of ${sum(gpus.map(capacityOf))} in use on ${gpus.length} devices`
    : '';
}

function statusLines(context: FrameContext): string[] {
  const { state, theme, width, lost } = context;
  const { mode, status, cleanupOf } = state;
  const prompt = (label: string, typed: string): string =>
    `${label} ${printable(typed)}${theme.paint('selected', ' ')}`;
  let line = state.tab === 'Overview' && !mode ? theme.paint('dim', cut(totals(context), width)) : '';
  if (lost && (state.isPaused || state.tab === 'Events')) line = theme.paint('red', printable(lost.cause));
  if (status) line = theme.paint(status.isError ? 'red' : 'green', printable(status.text));
  if (mode === 'export') line = 'Export to a new file in the working folder, as:';
  if (mode === 'cleanup' && cleanupOf) {
    const who = printable(`pid ${cleanupOf.pid} (${cleanupOf.name} of ${cleanupOf.owner.name})`);
    line = theme.paint('yellow', `Ask ${who} to empty its cache? It may pause briefly.`);
  }
  if (mode === 'filter') line = prompt('Filter (pid, name, owner, gpu:4, leak):', state.filter);
  if (mode === 'thresholds') {
    const label = status ? `${line}:` : 'Warning and critical per cent, such as 70 90 (empty resets):';
    line = prompt(label, state.draft);
  }
  return wrap(line, width).slice(0, MAX_STATUS_ROWS);
}

function keyHints({ state: { mode, tab, isPaused }, theme, width }: FrameContext): string {
  const pause = isPaused ? 'p resume' : 'p pause';
  const hints = mode
    ? [...MODE_KEYS[mode]]
    : ['q quit', '? help', ...TAB_KEYS[tab], pause, 'e export', 't thresholds', 'd diagnose', 'r refresh'];
  while (hints.join('  ').length > width) hints.pop();
  return hints.map((hint) => hint.replace(/^\S+/, (key) => theme.paint('cyan', key))).join('  ');
}

/** In place of the figures, which are no longer true. */
function noData({ lost, receivedAt, theme, width }: FrameContext): TabContent {
  if (!lost) return { lines: ['', ' Waiting for the first sample…'] };
  const since = receivedAt === undefined ? '' : ` since ${clock(receivedAt)}`;
  const lines = [
    '',
    theme.paint('red', `No data${since}. Trying again.`),
    '',
    printable(describeProblem(lost)),
  ];
  return { lines: lines.flatMap((line) => wrap(line, width - 2)).map((line) => ` ${line}`) };
}

function page(context: FrameContext): TabContent {
  const { snapshot, state } = context;
  if (state.mode === 'help') return help(context);
  if (state.tab === 'Events') return events(context);
  return snapshot ? PAGES[state.tab]({ ...context, snapshot }) : noData(context);
}

/** Exactly `rows` lines, none wider than `columns`. */
export function frame(
  data: ViewData,
  state: ViewState,
  theme: Theme,
  columns: number,
  rows: number,
): TabContent {
  if (columns < MIN_SIZE.columns || rows < MIN_SIZE.rows)
    return {
      lines: fill(wrap(`Too small: top needs ${MIN_SIZE.columns}x${MIN_SIZE.rows}. q quits.`, columns), rows),
    };
  const snapshot = data.snapshot && {
    ...data.snapshot,
    thresholds: state.thresholds ?? data.snapshot.thresholds,
  };
  const context = { ...data, snapshot, state, theme, width: columns, height: rows };
  const head = [title(context), tabs(context)];
  const foot = [...statusLines(context), keyHints(context)];
  const height = rows - head.length - foot.length;
  const body = page({ ...context, height });
  return {
    ...body,
    lines: [...head, ...fill(body.lines, height), ...foot].map((line) => cut(line, columns)),
  };
}
