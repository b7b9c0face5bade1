// The SDK's observable instruments keep exporting pids that have exited, and overflow at 2,000 series.
// So points are built afresh from each snapshot.
import { ValueType } from '@opentelemetry/api';
import { millisToHrTime } from '@opentelemetry/core';
import { defaultResource, type Resource, resourceFromAttributes } from '@opentelemetry/resources';
import {
  AggregationTemporality,
  type CollectionResult,
  type DataPoint,
  DataPointType,
  type MetricData,
  type MetricProducer,
  type ScopeMetrics,
} from '@opentelemetry/sdk-metrics';
import { newestWorkloads } from '../../model/newest-workloads.ts';
import { printable } from '../../model/format.ts';
import type { Snapshot } from '../../model/snapshot.ts';
import { CATALOGUE } from '../catalogue/index.ts';
import { addLabels } from '../catalogue/labels.ts';
import { collectFamilies, type Family, type Labels, metricType } from '../catalogue/metric.ts';
import { Counters } from './counters.ts';
import { otlpAttributes, otlpName } from './names.ts';
import type { OtlpSettings } from './settings.ts';

/** A sample is in the snapshot within this time. */
const LATE_MILLIS = 5000;

/** By `owner`: the ids by which a collector looks up a pod or a container. */
function idsOf({ devices }: Snapshot): Map<string | undefined, Labels> {
  return new Map(
    [...newestWorkloads(devices)].map(([name, { podUid, containerId }]) => [
      printable(name),
      addLabels({}, { pod_uid: podUid, container_id: containerId }),
    ]),
  );
}

/** GPUs take the convention's name, while host memory keeps ours. */
function splitByName({ metric, series }: Family): Family[] {
  const { convention, ...ours } = metric;
  if (!convention) return [{ metric, series }];
  return [
    { metric, series: series.filter(({ labels }) => labels.gpu !== 'host') },
    { metric: ours, series: series.filter(({ labels }) => labels.gpu === 'host') },
  ].filter((family) => family.series.length > 0);
}

export class SnapshotProducer implements MetricProducer {
  readonly counters = new Counters();
  #collectedMillis = 0;

  constructor(
    private readonly snapshot: () => Snapshot,
    private readonly settings: OtlpSettings,
    private readonly isBusy: () => boolean,
  ) {}

  collect(): Promise<CollectionResult> {
    const scopeMetrics = this.isBusy() ? [] : [this.#scopeMetrics(this.snapshot(), Date.now())];
    return Promise.resolve({ resourceMetrics: { resource: defaultResource(), scopeMetrics }, errors: [] });
  }

  #scopeMetrics(snapshot: Snapshot, now: number): ScopeMetrics {
    this.counters.startExport();
    const ids = idsOf(snapshot);
    const metrics = collectFamilies(CATALOGUE, snapshot)
      .flatMap(splitByName)
      .map((family) => this.#metricData(family, ids, Math.round(snapshot.exporter.startTime * 1000), now));
    this.#collectedMillis = now;
    return { scope: { name: 'gpumem', version: snapshot.version }, metrics };
  }

  resource(): Resource {
    const { version, hostname, demo } = this.snapshot();
    return defaultResource().merge(
      resourceFromAttributes({
        'service.name': 'gpumem',
        'service.version': version,
        // Prometheus makes this the `instance` label. Without it, nodes would share their series.
        'service.instance.id': hostname,
        'host.name': hostname,
        ...this.settings.resourceAttributes,
        ...(demo && { 'gpumem.demo': true }),
      }),
    );
  }

  #metricData(
    { metric, series }: Family,
    ids: ReturnType<typeof idsOf>,
    startMillis: number,
    nowMillis: number,
  ): MetricData {
    const { convention } = metric;
    const { name, unit, integer } = otlpName(metric);
    const isMonotonic = metricType(metric) === 'counter';
    const isDelta = isMonotonic && this.settings.deltaCounters;
    const [startTime, endTime] = [millisToHrTime(startMillis), millisToHrTime(nowMillis)];

    const dataPoints = series.flatMap(({ subject, labels, device, value }): DataPoint<number>[] => {
      const attributes = otlpAttributes({ ...labels, ...ids.get(labels.owner) });
      if (convention?.name.startsWith('hw.')) {
        const description = addLabels({}, { 'hw.vendor': device?.vendor, 'hw.model': device?.model });
        Object.assign(attributes, description, convention.attributes);
      }
      const point = { attributes, startTime, endTime, value: integer ? Math.round(value) : value };
      if (convention?.opposite)
        return [point, { ...point, attributes: { ...attributes, ...convention.opposite }, value: 1 - value }];
      const since = metric.countedSince?.(subject);
      if (!isDelta && !metric.predatesDaemon && since === undefined) return [point];
      const sinceMillis = since === undefined ? startMillis : Math.round(since * 1000);
      // To a receiver, a total with a new container id is a new series.
      const key = `${name} ${sinceMillis} ${JSON.stringify(isDelta ? labels : attributes)}`;
      const [now, isFleeting] = [{ total: value, time: nowMillis }, 'owner' in labels];
      if (!isDelta && since === undefined)
        return [{ ...point, startTime: millisToHrTime(this.counters.startOf(key, now, isFleeting)) }];
      // What an earlier daemon or an earlier export may have sent must not be counted again.
      const mayBeSent =
        since !== undefined && sinceMillis < Math.max(startMillis, this.#collectedMillis - LATE_MILLIS);
      const origin = metric.predatesDaemon || mayBeSent ? now : { total: 0, time: sinceMillis };
      const increase = isDelta
        ? this.counters.increase(key, now, origin, isFleeting)
        : this.counters.total(key, now, origin);
      return [{ ...point, startTime: millisToHrTime(increase.since), value: increase.value }];
    });

    const data = {
      descriptor: {
        name: convention?.name ?? name,
        description: metric.help,
        unit: convention?.unit ?? unit,
        valueType: integer ? ValueType.INT : ValueType.DOUBLE,
      },
      aggregationTemporality: isDelta ? AggregationTemporality.DELTA : AggregationTemporality.CUMULATIVE,
      dataPoints,
    };
    return isMonotonic || convention?.additive
      ? { ...data, dataPointType: DataPointType.SUM, isMonotonic }
      : { ...data, dataPointType: DataPointType.GAUGE };
  }
}
