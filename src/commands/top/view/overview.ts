// Devices as bars by owner. The room that they leave goes to the alerts, then to the largest processes.
import { deviceKey } from '../../../model/device.ts';
import { printable } from '../../../model/format.ts';
import { describeProblem } from '../../../model/problem.ts';
import type { DeviceSnapshot } from '../../../model/snapshot.ts';
import { percentFull } from '../../../views/fullness.ts';
import { fit, widthOf, wrap } from '../../../views/text-layout.ts';
import { widest, type Column } from '../../../views/table.ts';
import { alertLines } from './alerts.ts';
import { ownerBar, ownerLegend } from './owner-bar.ts';
import { largestProcesses } from './processes.ts';
import { selectedIndex, type TabContent, type ViewContext } from './state.ts';
import { clamp, firstShown } from './layout.ts';
import { sparkline, trendKey } from './trends.ts';
import * as labels from './labels.ts';
import { List } from './list.ts';

const { NO_VALUE } = labels;
const MIN_ALERT_ROWS = 3;

const figure = (value: number | undefined, unit: string, scale = 1): string =>
  value === undefined ? NO_VALUE : `${Math.round(value * scale)}${unit}`;

function columns(context: ViewContext, labelWidth: number): Column<DeviceSnapshot>[] {
  const { snapshot, theme } = context;
  const { devices } = snapshot;
  const sensor = (
    title: string,
    key: 'utilizationRatio' | 'temperatureCelsius' | 'powerWatts',
    unit: string,
    dropOrder: number,
  ): Column<DeviceSnapshot>[] => {
    const cell = (one: DeviceSnapshot): string => figure(one[key], unit, unit === '%' ? 100 : 1);
    const isKnown = devices.some((one) => one[key] !== undefined);
    return isKnown ? [{ title, width: title.length, align: 'right', dropOrder, cell }] : [];
  };
  const modelWidth = clamp(widest(devices, labels.modelOf), 5, context.width < 140 ? 14 : 30);
  // The title names a model that all cards share.
  const needsModels = context.width >= 140 || labels.soleModel(snapshot) === undefined;
  const verdict = (one: DeviceSnapshot): string => labels.deviceStatus(one, context);
  const bar = (one: DeviceSnapshot, width: number): string =>
    one.migParent && one.up ? theme.paint('dim', 'in MIG mode') : ownerBar(one, context, width);
  const full = (one: DeviceSnapshot): string => {
    const percent = percentFull(one);
    return percent === undefined
      ? NO_VALUE
      : theme.paint(labels.level(one, snapshot)?.tone, `${Math.floor(percent)}%`);
  };
  const trend = (one: DeviceSnapshot, width: number): string =>
    theme.paint('cyan', sparkline(context.trends.get(trendKey(one)), width));
  return [
    { title: 'GPU', width: labelWidth, cell: (one) => theme.paint('bold', labels.deviceLabel(one)) },
    ...(needsModels ? [{ title: 'MODEL', width: modelWidth, dropOrder: 6, cell: labels.modelOf }] : []),
    { title: 'MEMORY BY OWNER', width: context.width < 60 ? 15 : 20, maxWidth: Infinity, cell: bar },
    { title: 'USED', align: 'right', dropOrder: 1, cell: labels.usedOfTotal },
    { title: 'FULL', width: 4, align: 'right', cell: full },
    { ...labels.sizeColumn('PEAK', (one) => one.peakBytes), dropOrder: 8 },
    { title: '10 MIN', width: context.width < 140 ? 10 : 20, dropOrder: 7, cell: trend },
    ...sensor('UTIL', 'utilizationRatio', '%', 2),
    ...sensor('TEMP', 'temperatureCelsius', '°C', 3),
    ...sensor('POWER', 'powerWatts', 'W', 4),
    { title: 'STATE', width: widest(devices, verdict, 8), cell: verdict },
  ];
}

function detail(device: DeviceSnapshot, context: ViewContext, width: number): string[] {
  const trouble = device.problem ?? device.notice;
  const text =
    trouble && context.theme.paint(device.up ? 'yellow' : 'red', printable(describeProblem(trouble)));
  const faults = [
    ...device.xids.map(({ xid, count }) => `Xid ${xid}${count > 1 ? ` (${count} times)` : ''}`),
    ...(device.eccUncorrected ? [`${device.eccUncorrected} uncorrected ECC errors`] : []),
    ...(device.eccDeferred ? [`${device.eccDeferred} deferred ECC errors`] : []),
  ];
  const fault = context.theme.paint('yellow', faults.join(', '));
  const legend = ownerLegend(device, context, width - (fault ? widthOf(fault) + 2 : 0));
  const owners = [fault, legend].filter(Boolean).join('  ');
  return [owners, ...wrap(text ?? '', width)].filter(Boolean);
}

export function overview(context: ViewContext): TabContent {
  const { snapshot, theme, width, height } = context;
  const { devices } = snapshot;
  const notes = [...labels.sourceNotes(context), ...labels.processNotes(context)].slice(
    0,
    Math.max(1, height - 4),
  );
  if (devices.length === 0)
    return { lines: ['No device is being read. Press d for a diagnosis.', ...labels.sourceNotes(context)] };
  const keys = devices.map(deviceKey);
  const selected = selectedIndex(keys, context.state.selected.device);
  const labelWidth = Math.max(3, ...devices.map((one) => labels.deviceLabel(one).length));
  const table = new List(columns(context, labelWidth), devices, { theme, width: width - 2 });
  const indent = ' '.repeat(labelWidth + 4);
  const rows = devices.map(
    (one, at) => `${at === selected ? theme.paint('cyan', '▶') : ' '} ${table.line(one)}`,
  );
  const details = devices.map((one) =>
    detail(one, context, width - indent.length).map((line) => indent + line),
  );

  const room = height - 1 - notes.length;
  const forAlerts = Math.min(MIN_ALERT_ROWS, snapshot.alerts.length && snapshot.alerts.length + 1);
  const isRoomy = rows.length + details.flat().length + forAlerts <= room;
  const blocks = rows.map((row, at) => [row, ...(isRoomy || at === selected ? (details[at] ?? []) : [])]);
  const all = blocks.flat();
  const first = firstShown(selected, all.length, room);
  const lines = [
    theme.paint('heading', fit(`  ${table.heading()}`, width)),
    ...all.slice(first, first + room),
    ...notes,
  ];
  for (const section of [alertLines, largestProcesses]) {
    const left = height - lines.length;
    const gap = left > MIN_ALERT_ROWS + 1 ? [''] : [];
    const more = section(context, left - gap.length);
    if (more.length > 0) lines.push(...gap, ...more);
  }
  return { lines, list: { name: 'device', keys, pageRows: room }, device: keys[selected] };
}
