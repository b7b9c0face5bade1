// The selectors and expressions that the dashboards share.
import { ALERT_KINDS, ALERTS } from '../../src/model/alert-table.ts';

/** Seconds by which the dashed forecast leads used memory. */
export const FORECAST_LEAD_SECONDS = 15 * 60;
const STALE_SECONDS = 60;

/** Alerts that mean something is wrong. The two on fullness are not among them: full and flat is healthy. */
const FINDING_KINDS = ALERT_KINDS.filter((kind) => ALERTS[kind].nature !== 'level');
export const FINDINGS = `alert=~"${FINDING_KINDS.join('|')}"`;

export const CLUSTER = 'cluster=~"$cluster"';

/** Selects a metric, named without `gpumem_`, or a record, within a dashboard's variables. */
export type Select = (metric: string, ...matchers: string[]) => string;

export const selector =
  (...scope: string[]): Select =>
  (metric, ...matchers) => {
    const name = metric === 'up' || metric.includes(':') ? metric : `gpumem_${metric}`;
    return `${name}{${['job=~"$job"', CLUSTER, 'instance=~"$instance"', ...scope, ...matchers].join(', ')}}`;
  };

/** `gpu` and `mig` tell devices apart on a node. Leaving `instance` out keeps a line whole across restarts. */
export const DEVICE = 'cluster, node, gpu, mig';
export const HOLDER = `${DEVICE}, owner`;

const RANGE = '${__range_s}s';

/** Over the dashboard's range. With a `step`, `expr` may be any expression. */
export const over = (what: 'last' | 'max' | 'sum' | 'count', expr: string, step?: string): string =>
  `${what}_over_time(${step ? `(${expr})[${RANGE}:${step}]` : `${expr}[${RANGE}]`})`;

/**
 * What a counter of byte-seconds gained in the range, for each holder. `increase` would miss what a series
 * is born with, which is all of a short job, so it serves only where the counter started again.
 */
export function gibHours(counter: string): string {
  const each = (expr: string): string => `max by (${HOLDER}) (${expr})`;
  const end = each(over('max', counter));
  const start = each(`last_over_time(${counter}[4m] offset ${RANGE})`);
  const whole = `(${end} - ${start} or ${end}) >= 0 unless ${each(`resets(${counter}[${RANGE}])`)} > 0`;
  return `(${whole} or sum by (${HOLDER}) (increase(${counter}[${RANGE}]))) / 2^30 / 3600`;
}

/** Adds the label `device`: `4`, or `7 MIG 2`. Unlike `mig` it is never empty, so tables can join on it. */
export const named = (expr: string): string =>
  `label_replace(label_join(${expr}, "device", " MIG ", "gpu", "mig"), "device", "$1", "device", "(.*) MIG ")`;

/** The devices picked in `$device`. No matcher can pair `gpu` with `mig`, so this marks them and drops the rest. */
export const picked = (expr: string): string =>
  `label_replace(${named(expr)}, "picked", "yes", "device", "$device") unless on (picked) vector(0)`;

export const labelled = (expr: string, label: string, whenEmpty: string): string =>
  `label_replace(${expr}, "${label}", "${whenEmpty}", "${label}", "")`;

/** Like `topk`, but with ties, so that every query of a table chooses the same rows. */
export const largest = (count: number, expr: string): string =>
  `(${expr}) >= scalar(min(topk(${count}, ${expr})))`;

/** What can be allocated. The total also holds the driver's reserve. */
export const capacity = (select: Select): string =>
  `(${select('device_memory_used_bytes')} + ${select('device_memory_free_bytes')})`;

export const fullness = (select: Select): string =>
  `${select('device_memory_used_bytes')} / ${capacity(select)}`;

/** The same as GpumemIdleMemory, where the comments are. */
export function heldIdle(select: Select): string {
  const used = select('workload_memory_used_bytes');
  const idle = select('workload_memory_idle_byte_seconds_total');
  const counted = `${used} and rate(${idle}[15m]) > rate(${select('workload_memory_byte_seconds_total')}[15m]) / 2`;
  const hidden =
    `${select('device_memory_used_bytes')} unless ${select('device_memory_unattributed_bytes')} ` +
    `unless on (cluster, node, instance, gpu, mig) (${used} or ${select('device_info', 'memory="unified"')})`;
  const idleGpu = `avg_over_time(${select('device_utilization_ratio')}[15m]) < 0.01`;
  return `(${counted} or (${used} unless ${idle} or ${hidden}) and on (cluster, node, instance, gpu) ${idleGpu}) > 2^30`;
}

/** From the exporter or, through alerts.rules.yml, from the pod. */
const shares = (select: Select): string =>
  `min by (${HOLDER}) (${select('workload_memory_limit_bytes')} or ${select('workload:gpumem_share:bytes')})`;

/** `value` where `expr` is empty although `witness` reports. With no witness the panel says "No data". */
export const orElse = (expr: string, value: number, witness: string): string =>
  `${expr} or ${value} * group(${witness})`;

/** Stand for "no forecast" and "too young to tell", where an empty result would read as "no data". */
export const NO_FORECAST = -1;
export const NOT_JUDGED = -2;

/** The findings of `expr`, or else `none`. While anything in `young` warms up, finding nothing proves nothing. */
export const verdict = (expr: string, young: string, none: number, witness: string): string =>
  orElse(orElse(expr, NOT_JUDGED, young), none, witness);

/** `up` of our targets alone, since the job "All" matches every job in Prometheus. */
const targets = (select: Select): string =>
  `(${select('up', 'job="gpumem"')} or ${select('up')} and on (job) last_over_time(${selector()('build_info')}[1h]))`;

export interface State {
  text: string;
  color: string;
  when(select: Select): string;
}

const alerting = (alert: string) => (select: Select) => select('alert_active', `alert="${alert}"`);

/** Where a dashboard has its own words for an alert. */
const DEVICE_ALERTS: Record<string, Partial<State>> = {
  oom_forecast: { text: 'OOM soon', color: 'red' },
  over_limit: { text: 'Share exceeded' },
  orphaned_memory: { text: 'Orphaned memory', color: 'yellow' },
};

/** In each list of states the first that holds wins. */
export const DEVICE_STATES: State[] = [
  { text: 'Down', color: 'red', when: (select) => `${select('device_up')} == 0` },
  ...FINDING_KINDS.map((kind) => ({
    text: ALERTS[kind].title,
    color: 'orange',
    when: alerting(kind),
    ...DEVICE_ALERTS[kind],
  })),
  { text: 'Asleep', color: 'blue', when: (select) => select('device_asleep') },
  { text: 'Warming up', color: 'text', when: (select) => select('device_warming_up') },
  { text: 'OK', color: 'green', when: (select) => select('device_up') },
];

export const WORKLOAD_STATES: State[] = [
  { text: 'Causes OOM soon', color: 'red', when: alerting('oom_forecast') },
  { text: 'Leak', color: 'orange', when: alerting('leak') },
  { text: 'Allocator pressure', color: 'orange', when: alerting('allocator_pressure') },
  {
    text: 'Over its share',
    color: 'orange',
    when: (select) => `max by (${HOLDER}) (${select('workload_memory_used_bytes')}) > ${shares(select)}`,
  },
  {
    text: 'Growing',
    color: 'yellow',
    when: (select) => `${select('workload_memory_growth_bytes_per_second')} > 0`,
  },
  { text: 'Warming up', color: 'text', when: (select) => select('workload_warming_up') },
  { text: 'OK', color: 'green', when: (select) => select('workload_memory_used_bytes') },
];

export const sampleAge = (select: Select): string =>
  `timestamp(${select('last_sample_timestamp_seconds')}) - ${select('last_sample_timestamp_seconds')}`;

export const EXPORTER_STATES: State[] = [
  { text: 'Scrape fails', color: 'red', when: (select) => `${targets(select)} == 0` },
  { text: 'Paused', color: 'blue', when: (select) => `${select('paused')} == 1` },
  { text: 'Backend down', color: 'red', when: (select) => `${select('backend_up')} == 0` },
  { text: 'Samples stale', color: 'orange', when: (select) => `${sampleAge(select)} > ${STALE_SECONDS}` },
  { text: 'Processes hidden', color: 'yellow', when: (select) => `${select('processes_hidden')} == 1` },
  { text: 'Demo data', color: 'purple', when: (select) => select('demo') },
  { text: 'OK', color: 'green', when: (select) => select('build_info') },
];

/** The state of each `keys` as a number, the higher the earlier in its list. */
export const stateCode = (states: State[], select: Select, keys: string): string =>
  states
    .map((state, index) => `group by (${keys}) (${state.when(select)}) * ${states.length - index}`)
    .join(' or ');

/** Nodes that deliver no fresh readings and were not paused. */
export function blindNodes(select: Select): string {
  const nodes = (...texts: string[]): string =>
    EXPORTER_STATES.filter((state) => texts.includes(state.text))
      .map((state) => `group by (cluster, node) (${state.when(select)})`)
      .join(' or ');
  return `(${nodes('Scrape fails', 'Backend down', 'Samples stale')}) unless ${nodes('Paused')}`;
}
