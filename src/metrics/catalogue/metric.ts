// What a catalogue entry is, and how entries turn a snapshot into series.
import type { DeviceIdentity } from '../../model/device.ts';
import type { Snapshot } from '../../model/snapshot.ts';

export type Labels = Record<string, string>;

/** One thing that is measured, such as a device or a process. */
export interface LabelledSubject<T> {
  subject: T;
  labels: Labels;
  device?: DeviceIdentity;
}

/** A kind of thing that is measured. Its metrics share its rows, so labels are built once. */
export interface SeriesSource<T> {
  /** The labels as the manual lists them: names, and D, W or P for the usual sets. */
  labels: string[];
  rows(snapshot: Snapshot): LabelledSubject<T>[];
}

/** OpenTelemetry's own name for a reading. It is used for GPUs only, never for host memory. */
interface Convention {
  name: string;
  /** Where it differs from the unit in the Prometheus name. */
  unit?: string;
  /** The convention makes it an UpDownCounter. */
  additive?: boolean;
  attributes?: Labels;
  /** Those of a second point, which is 1 when the first is 0. */
  opposite?: Labels;
}

export interface Metric<T = unknown> {
  /** The Prometheus name. Its suffix gives the type, the unit and the `gpumem.*` name in OTLP. */
  name: string;
  help: string;
  source: SeriesSource<T>;
  /** Undefined leaves the series out. */
  value(subject: T): number | boolean | undefined;
  convention?: Convention;
  otlpOnly?: boolean;
  /** A counter that was already running when the daemon started. */
  predatesDaemon?: boolean;
  /** For a counter whose series each start from 0 at a time of their own. */
  countedSince?(subject: T): number | undefined;
}

interface MetricSeries {
  subject: unknown;
  labels: Labels;
  device?: DeviceIdentity;
  value: number;
}

export interface Family {
  metric: Metric;
  series: MetricSeries[];
}

export function metricsOf<T>(source: SeriesSource<T>, entries: Omit<Metric<T>, 'source'>[]): Metric[] {
  return entries.map((entry) => ({ ...entry, source }));
}

export function metricType({ name }: Metric): 'counter' | 'gauge' {
  return name.endsWith('_total') ? 'counter' : 'gauge';
}

/** The families that have a series in this snapshot. No series carries over from an earlier one. */
export function collectFamilies(metrics: Metric[], snapshot: Snapshot): Family[] {
  const rowsBySource = new Map<SeriesSource<unknown>, LabelledSubject<unknown>[]>();
  const families: Family[] = [];
  for (const metric of metrics) {
    const rows = rowsBySource.get(metric.source) ?? metric.source.rows(snapshot);
    rowsBySource.set(metric.source, rows);
    const series: MetricSeries[] = [];
    rows.forEach(({ subject, labels, device }) => {
      const value = +(metric.value(subject) ?? NaN);
      if (Number.isFinite(value)) series.push({ subject, labels, device, value });
    });
    if (series.length > 0) families.push({ metric, series });
  }
  return families;
}
