// What happened, newest first.
import { ALERTS, isAlertKind } from '../../../model/alert-table.ts';
import type { DeviceEvent, Worded } from '../../../model/alert.ts';
import { deviceKey } from '../../../model/device.ts';
import { printable } from '../../../model/format.ts';
import { wrap } from '../../../views/text-layout.ts';
import { List } from './list.ts';
import { selectedIndex, type TabContent, type ViewContext } from './state.ts';
import { clock, fill, spread } from './layout.ts';
import type { Theme } from './theme.ts';
import { deviceLabel } from './labels.ts';

const DETAIL_ROWS = 3;

function kind({ event, alert, certainty }: Worded<DeviceEvent>, theme: Theme): string {
  if (event === 'oom') return theme.paint('red', certainty === 'confirmed' ? 'OOM' : 'suspected OOM');
  if (event === 'leak_located') return theme.paint('red', 'leak located');
  if (!alert) return theme.paint('dim', event === 'workload_started' ? 'started' : 'ended');
  if (!isAlertKind(alert)) return printable(alert);
  const { tone, word } = ALERTS[alert];
  return event === 'alert_fired' ? theme.paint(tone, word) : theme.paint('green', `${word} over`);
}

const day = (seconds: number): string => new Date(seconds * 1000).toDateString().slice(4, 10);

export function events(context: Omit<ViewContext, 'snapshot'>): TabContent {
  const { state, theme, width, height } = context;
  const rows = context.events
    .filter(({ event }) => !state.hidesJobs || !event.startsWith('workload_'))
    .reverse();
  const keys = rows.map((one) =>
    [one.time, deviceKey(one.device), one.event, one.alert, one.owner?.name].join(),
  );
  const selected = selectedIndex(keys, state.selected.event);
  const row = rows[selected];
  const isOld = day(rows.at(-1)?.time ?? Date.now() / 1000) !== day(Date.now() / 1000);
  const table = new List<Worded<DeviceEvent>>(
    [
      {
        title: 'TIME',
        width: isOld ? 15 : 8,
        cell: ({ time }) => (isOld ? `${day(time)} ` : '') + clock(time),
      },
      { title: 'GPU', width: 4, dropOrder: 1, cell: ({ device }) => deviceLabel(device) },
      { title: 'EVENT', width: 13, cell: (one) => kind(one, theme) },
      { title: 'WHAT HAPPENED', width: 14, maxWidth: Infinity, cell: ({ message }) => printable(message) },
    ],
    rows,
    context,
  );
  const count = spread(
    state.hidesJobs ? 'starts and ends are hidden' : '',
    row ? `${selected + 1} of ${rows.length}` : '',
    width,
  );
  const details = fill(wrap(printable(row?.message ?? ''), width), DETAIL_ROWS);
  const foot = height < 12 ? [] : [theme.paint('dim', count), ...details];
  const room = height - 1 - foot.length;
  const lines = table.visibleLines(rows, selected, room);
  const empty = ['Nothing yet. Alerts, OOMs and jobs that start or end appear here.'];
  return {
    lines: [table.headingLine(), ...fill(row ? lines : empty, room), ...foot],
    list: { name: 'event', keys, pageRows: room },
    device: row && deviceKey(row.device),
  };
}
