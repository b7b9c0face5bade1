// What programs report through the Python client: where their memory went, and their scopes.
import { breakdown, isResident, type Breakdown } from '../../../model/client.ts';
import { deviceKey } from '../../../model/device.ts';
import { printable } from '../../../model/format.ts';
import {
  isLeaking,
  leakMark,
  partsOf,
  profileOf,
  reportersOf,
  SCOPE_FIGURES,
} from '../../../views/charts/profile.ts';
import type { Reporter, ScopeRow } from '../../../views/charts/profile.ts';
import { leakLines, partsBar, partsLegend } from '../../../views/charts/terminal-profile.ts';
import { shorten, wrap } from '../../../views/text-layout.ts';
import { widest, type Column } from '../../../views/table.ts';
import { selectedIndex, type TabContent, type ViewContext } from './state.ts';
import { clamp, spread } from './layout.ts';
import { trendKey } from './trends.ts';
import { deviceLabel, processNotes, sizeColumn, sourceNotes } from './labels.ts';
import { List } from './list.ts';

/** Of the page's height, for the list of processes. */
const LIST_SHARE = 0.3;
const FACT_ROWS = 2;
const FIGURE_DROP_ORDER = { CALLS: 1, TIME: 2, START: 4, PEAK: undefined, END: 3, RETAINED: undefined };

function instructions({ theme, url, width, snapshot }: ViewContext): string[] {
  const socket = snapshot.exporter.clientSocket;
  const path = printable(socket ?? '/tmp/gpumem.sock');
  const step = (label: string, command: string): string => `${label}:  ${theme.paint('cyan', command)}`;
  const opener = `gpumem ${url ? 'serve' : 'top'} --client.socket ${path}`;
  const lines = [
    '',
    theme.paint('bold', 'No process is reporting through the Python client.'),
    '',
    'The driver sees one figure for a process. The client splits it into weights, other tensors and cache, finds the line of a leak, and gives each named scope of the program its own peak.',
    '',
    ...(socket ? [] : [step(`Start ${url ? 'the daemon' : 'top'} with a socket`, opener)]),
    step('Run the program', `GPUMEM_SOCKET=${path} python -m gpumem train.py`),
  ];
  return lines.flatMap((line) => wrap(line, width - 2)).map((line) => ` ${line}`);
}

function reporterTable(rows: Reporter[], { theme, width }: ViewContext): List<Reporter> {
  const text = (title: string, cell: (row: Reporter) => string): Column<Reporter> => {
    const maxWidth = Math.min(32, widest(rows, cell, title.length));
    return { title, width: Math.min(10, maxWidth), maxWidth, cell };
  };
  const part = (title: string, key: keyof Breakdown, dropOrder: number): Column<Reporter> => ({
    ...sizeColumn(title, ({ client }) =>
      isResident(client) && key === 'otherTensorsBytes' ? undefined : breakdown(client)[key],
    ),
    dropOrder,
  });
  const bar = ({ client, usedBytes }: Reporter, cells: number): string =>
    partsBar(partsOf(client, usedBytes), cells, theme.hasOwnerColours);
  const trains = rows.some(({ client }) =>
    client.models.some((one) => one.gradientBytes || one.optimizerBytes),
  );
  const hasRanks = rows.some(({ client }) => client.rank !== undefined);
  return new List(
    [
      text('GPU', ({ device }) => deviceLabel(device)),
      { ...text('PID', ({ pid }) => String(pid)), align: 'right' },
      text('NAME', ({ name }) => printable(name)),
      ...(hasRanks ? [{ ...text('RANK', ({ client }) => String(client.rank ?? '-')), dropOrder: 2 }] : []),
      sizeColumn('MEMORY', ({ usedBytes }) => usedBytes),
      part('WEIGHTS', 'weightsBytes', 3),
      ...(trains ? [part('GRADIENTS', 'gradientsBytes', 6), part('OPTIMIZER', 'optimizerBytes', 5)] : []),
      part('TENSORS', 'otherTensorsBytes', 1),
      part('CACHE', 'cacheBytes', 2),
      part('OUTSIDE', 'outsideBytes', 4),
      { title: '', width: 8, maxWidth: 60, dropOrder: 7, isChart: true, cell: bar },
      {
        title: '',
        width: 5,
        cell: (row) => (isLeaking(row) ? theme.paint('red', leakMark(row.client)) : ''),
      },
    ],
    rows,
    { theme, width },
  );
}

function scopeLines(scopes: ScopeRow[], { theme, width, state }: ViewContext, room: number): string[] {
  if (scopes.length === 0)
    return [theme.paint('dim', 'No scopes. Mark one: with gpumem.profile_context("step"):')];
  const maxWidth = widest(scopes, ({ name }) => name, 12);
  const table = new List<ScopeRow>(
    [
      { title: 'SCOPE', width: 12, maxWidth, cell: ({ name }, cells) => shorten(name, cells) },
      ...SCOPE_FIGURES.map((title, at): Column<ScopeRow> => {
        const cell = ({ figures }: ScopeRow): string => figures[at] ?? '';
        const dropOrder = FIGURE_DROP_ORDER[title];
        return { title, align: 'right', dropOrder, cell };
      }),
      { title: '', width: 5, cell: ({ mark }) => mark },
    ],
    scopes,
    { theme, width },
  );
  const pageRows = Math.max(1, scopes.length < room ? scopes.length : room - 2);
  const first = (state.scopePage % Math.ceil(scopes.length / pageRows)) * pageRows;
  const shown = scopes.slice(first, first + pageRows);
  const count = `Scopes ${first + 1}-${first + shown.length} of ${scopes.length}. n shows the next.`;
  return [
    table.headingLine(),
    ...shown.map((row) => theme.paint(row.isLeaking ? 'red' : undefined, table.line(row))),
    ...(shown.length < scopes.length ? [theme.paint('dim', count)] : []),
  ];
}

/** Where rows are short, the scopes keep three, and the lines above them give way from the bottom. */
function detailLines(row: Reporter, context: ViewContext, room: number): string[] {
  const { theme, width, snapshot } = context;
  const { title, total, parts, facts, leaks, scopes } = profileOf(row, snapshot.time);
  const about = [row.client.acceptsCleanup ? 'accepts cleanup' : [], facts].flat().join(' · ');
  const factLines = wrap(about, width);
  factLines.splice(FACT_ROWS - 1, Infinity, factLines.slice(FACT_ROWS - 1).join(' '));
  const head = [
    spread(theme.paint('bold', title), total, width),
    partsBar(parts, width, theme.hasOwnerColours),
    ...partsLegend(parts, width, theme.hasOwnerColours),
    ...leakLines(leaks, width, (style, text) => theme.paint(style, text)),
    ...factLines.filter(Boolean).map((line) => theme.paint('dim', line)),
    '',
  ].slice(0, Math.max(0, room - 3));
  return [...head, ...scopeLines(scopes, context, room - head.length)];
}

export function profiles(context: ViewContext): TabContent {
  const { snapshot, state, theme, width, height } = context;
  const rows = reportersOf(snapshot.devices);
  const keys = rows.map(({ device, pid }) => trendKey(device, pid));
  const selected = selectedIndex(keys, state.selected.profile);
  const row = rows[selected];
  if (!row) return { lines: [...sourceNotes(context), ...processNotes(context), ...instructions(context)] };

  const table = reporterTable(rows, context);
  const room = clamp(Math.floor(height * LIST_SHARE), 1, rows.length);
  const count = room < rows.length ? `${selected + 1} of ${rows.length}` : '';
  const list = [
    table.headingLine(),
    ...table.visibleLines(rows, selected, room),
    ...(height < 12 ? [] : [theme.paint('dim', spread('', count, width))]),
  ];
  return {
    lines: [...list, ...detailLines(row, context, height - list.length)],
    list: { name: 'profile', keys, pageRows: room },
    device: deviceKey(row.device),
    process: row,
  };
}
