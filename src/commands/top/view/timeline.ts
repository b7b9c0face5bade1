// One device's history, with thresholds, peak and forecast.
import { deviceKey, deviceTitle } from '../../../model/device.ts';
import { formatDuration, printable } from '../../../model/format.ts';
import type { DeviceTimeline, Envelope } from '../../../model/timeline.ts';
import { terminalChart } from '../../../views/charts/terminal-chart.ts';
import { signedRate } from '../../../views/growth.ts';
import { overview } from './overview.ts';
import { selectedIndex, type TabContent, type ViewContext } from './state.ts';
import { spread } from './layout.ts';
import { deviceLabel, usedOfTotal, deviceStatus } from './labels.ts';

/** A history that was fetched during a pause must not run on past it. */
function until(history: DeviceTimeline, time: number): DeviceTimeline {
  const steps = Math.max(0, Math.floor((time - history.start) / history.stepSeconds) + 1);
  const shortened = <T extends Envelope>(one: T): T => ({
    ...one,
    lowBytes: one.lowBytes.slice(0, steps),
    highBytes: one.highBytes.slice(0, steps),
  });
  return { ...shortened(history), workloads: history.workloads.map(shortened) };
}

export function timeline(context: ViewContext): TabContent {
  const { snapshot, history, state, events, theme, width, height } = context;
  const devices = snapshot.devices.filter(({ migParent }) => !migParent);
  // A GPU in MIG mode stands for its first instance.
  const parent = snapshot.devices.find((one) => one.migParent && one.uuid === state.selected.device);
  const keys = devices.map(deviceKey);
  const selected = selectedIndex(
    keys,
    parent ? keys.find((key) => key.startsWith(`${parent.uuid}/`)) : state.selected.device,
  );
  const device = devices[selected];
  if (!device) return overview(context);

  const rate = device.growthBytesPerSecond || device.measuredBytesPerSecond;
  const facts = [
    theme.paint('bold', printable(deviceTitle(device))),
    deviceStatus(device, context),
    device.usedBytes !== undefined && usedOfTotal(device),
    rate && signedRate(rate),
    theme.paint('dim', printable(device.model ?? '')),
  ];
  const labels = devices.map((one) =>
    one === device ? theme.paint('selected', `[${deviceLabel(one)}]`) : ` ${deviceLabel(one)} `,
  );
  const range = `last ${formatDuration(state.rangeSeconds)}`;
  const head = [
    ...(devices.length > 1 && height > 12 ? [`GPU ${labels.join('')}`] : []),
    spread(facts.filter(Boolean).join('  '), range, width),
  ];
  const isLoaded = history?.rangeSeconds === state.rangeSeconds;
  const past = isLoaded ? history.devices.find((one) => deviceKey(one) === keys[selected]) : undefined;
  const chart = past
    ? terminalChart({
        timeline: state.isPaused ? until(past, snapshot.time) : past,
        device,
        events,
        thresholds: snapshot.thresholds,
        columns: width,
        rows: height - head.length,
        colours: theme.hasOwnerColours,
      })
    : ['', isLoaded ? ' This device has no history.' : ' Reading the history…'];
  return { lines: [...head, ...chart], list: { name: 'device', keys, pageRows: 1 } };
}
