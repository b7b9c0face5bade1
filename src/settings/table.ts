// The one table of settings. Flags, GPUMEM_* variables, YAML keys and --help all follow from it.
import { BACKEND_NAMES } from '../backends/index.ts';
import type { Policy } from '../model/policy.ts';
import {
  backends,
  duration,
  filePath,
  listenAddress,
  oneOf,
  pattern,
  percent,
  size,
  anyText,
  wholeNumber,
  type Parser,
} from './values.ts';

export type SettingGroup = 'Serving' | 'Reading' | 'Judging' | 'Storing' | 'Logging';

export interface Setting<T = unknown> {
  group: SettingGroup;
  help: string;
  parse: Parser<T>;
  default?: string;
}

export const SETTINGS = {
  'web.listen-address': {
    group: 'Serving',
    parse: listenAddress,
    default: ':19400',
    help: 'Where to serve HTTP, such as 127.0.0.1:19400 or [::1]:19400',
  },
  'web.config.file': {
    group: 'Serving',
    parse: filePath,
    help: "TLS, client certificates and basic auth, in the Prometheus exporter toolkit's format",
  },
  'client.socket': {
    group: 'Serving',
    parse: filePath,
    help: 'A Unix socket for the Python client, which programs find through GPUMEM_SOCKET',
  },
  'client.python-dir': {
    group: 'Serving',
    parse: anyText,
    help: 'A folder to copy the Python client into, which a job opts in to by putting it on its PYTHONPATH',
  },
  'client.reveal': {
    group: 'Serving',
    parse: oneOf('source', 'names', 'nothing'),
    default: 'source',
    help: 'What is shown of a program at a leak or an OOM: source, names (of files, functions and variables) or nothing',
  },
  'pause-file': {
    group: 'Serving',
    parse: filePath,
    help: 'Release the driver while this file exists, for a reset or an upgrade',
  },
  'exit-after-down': {
    group: 'Serving',
    parse: duration('1s', '30d'),
    help: 'Exit with 1 once no GPU could be read for this long, so that the container is recreated',
  },
  backend: {
    group: 'Reading',
    parse: backends,
    default: 'auto',
    help: `auto, or a comma-separated list of ${BACKEND_NAMES.join(', ')}`,
  },
  interval: { group: 'Reading', parse: duration('50ms', '5m'), default: '1s', help: 'Time between samples' },
  'peak.interval': {
    group: 'Reading',
    parse: duration('10ms', '5m'),
    default: '250ms',
    help: 'Time between the quick reads of device memory that find peaks',
  },
  'probe.timeout': {
    group: 'Reading',
    parse: duration('100ms', '10m'),
    default: '5s',
    help: 'How long a reading may take; the start of a driver gets six times as long',
  },
  'host.processes': {
    group: 'Reading',
    parse: pattern,
    help: 'With the host backend, also list processes under 100 MiB whose command line matches this regular expression',
  },
  'nvml.library': {
    group: 'Reading',
    parse: filePath,
    help: "Path of libnvidia-ml.so.1; by default the loader's path, then the known places",
  },
  'rocm.library': {
    group: 'Reading',
    parse: filePath,
    help: "Path of librocm_smi64.so; by default the loader's path, then the known places",
  },
  'node-name': {
    group: 'Reading',
    parse: anyText,
    help: "The machine's name in reports, bundles and OTLP; by default its hostname",
  },
  'pid-namespace': {
    group: 'Reading',
    parse: oneOf('auto', 'host', 'isolated'),
    default: 'auto',
    help: "host or isolated: whether gpumem sees the driver's pids. Set it where the node is itself a container",
  },
  'path.passwd': {
    group: 'Reading',
    parse: filePath,
    help: "The host's passwd file, for user names; by default /etc/passwd outside a container, else none",
  },
  'path.container-logs': {
    group: 'Reading',
    parse: filePath,
    default: '/var/log/containers',
    help: "The kubelet's folder of log links, which names the pods",
  },
  'path.procfs': { group: 'Reading', parse: filePath, default: '/proc', help: 'Where procfs is mounted' },
  'path.sysfs': { group: 'Reading', parse: filePath, default: '/sys', help: 'Where sysfs is mounted' },
  'peak.window': {
    group: 'Judging',
    parse: duration('100ms', '24h'),
    default: '60s',
    help: 'A peak is the highest sample in this trailing window',
  },
  'alert.warning': {
    group: 'Judging',
    parse: percent,
    default: '80',
    help: 'memory_warning fires when a device is this many per cent full, as used / (used + free)',
  },
  'alert.critical': {
    group: 'Judging',
    parse: percent,
    default: '95',
    help: 'memory_critical fires when a device is this many per cent full, as used / (used + free)',
  },
  'alert.hold': {
    group: 'Judging',
    parse: duration('0s', '24h'),
    default: '10s',
    help: 'How long a threshold must be exceeded before its alert fires or clears',
  },
  'alert.oom-horizon': {
    group: 'Judging',
    parse: duration('0s', '30d'),
    default: '1h',
    help: 'oom_forecast fires when a device has less time left than this',
  },
  'alert.warmup': {
    group: 'Judging',
    parse: duration('0s', '24h'),
    default: '10m',
    help: 'No leak forecast for this long after a job starts or rises from idle, unless its client counts steps',
  },
  'alert.orphaned-size': {
    group: 'Judging',
    parse: size,
    default: '1GiB',
    help: 'orphaned_memory fires when this much has no live owner',
  },
  'alert.orphaned-hold': {
    group: 'Judging',
    parse: duration('0s', '24h'),
    default: '5m',
    help: 'How long memory must stay without an owner before orphaned_memory fires',
  },
  'max-processes': {
    group: 'Judging',
    parse: wholeNumber(0, 10_000),
    default: '100',
    help: 'Process series per device, largest first; 0 for none',
  },
  'max-workloads': {
    group: 'Judging',
    parse: wholeNumber(0, 10_000),
    default: '100',
    help: 'Workload series per device, largest first; 0 for none',
  },
  'state-dir': {
    group: 'Storing',
    parse: filePath,
    help: 'A folder for the saved history and the incident bundles',
  },
  'state.interval': {
    group: 'Storing',
    parse: duration('100ms', '24h'),
    default: '1m',
    help: 'Time between saves of the history: the most that a crash loses',
  },
  'incidents.keep': {
    group: 'Storing',
    parse: wholeNumber(0, 1000),
    default: '5',
    help: 'Bundles kept of each kind; 0 records none',
  },
  'incidents.max-size': {
    group: 'Storing',
    parse: size,
    default: '256MiB',
    help: 'Size of all bundles together',
  },
  'incidents.interval': {
    group: 'Storing',
    parse: duration('0s', '24h'),
    default: '1m',
    help: 'Least time between two bundles of one kind for one device',
  },
  'log.level': {
    group: 'Logging',
    parse: oneOf('debug', 'info', 'warn', 'error'),
    default: 'info',
    help: 'debug, info, warn or error',
  },
  'log.format': {
    group: 'Logging',
    parse: oneOf('auto', 'json', 'text'),
    default: 'auto',
    help: 'json, text, or auto: JSON unless on a terminal',
  },
} satisfies Record<string, Setting>;

export type SettingName = keyof typeof SETTINGS;
export const SETTING_NAMES = Object.keys(SETTINGS) as SettingName[];

export type Settings = {
  [Name in SettingName]:
    | ReturnType<(typeof SETTINGS)[Name]['parse']>
    | ((typeof SETTINGS)[Name] extends { default: string } ? never : undefined);
} & {
  /** The YAML file, and what only it can hold. */
  config: string | undefined;
  policies: Policy[];
};

export function variableName(name: string): string {
  return `GPUMEM_${name.toUpperCase().replace(/[.-]/g, '_')}`;
}
