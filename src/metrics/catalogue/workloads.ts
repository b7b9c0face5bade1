import { newestWorkloads } from '../../model/newest-workloads.ts';
import type { WorkloadTotals, WorkloadSnapshot } from '../../model/snapshot.ts';
import { LabelCache, perDevice } from './labels.ts';
import { metricsOf, type SeriesSource } from './metric.ts';

/** One that is past has only the figures of its account. */
const workloads = perDevice<WorkloadSnapshot>({
  labels: ['D', 'W'],
  subjects: ({ workloads, pastWorkloads = [] }) => workloads.concat(pastWorkloads),
  ownerOf: ({ owner }) => owner,
});

const limits = perDevice({
  labels: ['D', 'W', 'source'],
  subjects: (device) => device.workloads.filter(({ limitBytes }) => limitBytes),
  ownerOf: ({ owner }) => owner,
  extraLabels: ({ limitSource }) => ({ source: limitSource }),
});

const described = new LabelCache();
const descriptions: SeriesSource<WorkloadTotals> = {
  labels: ['W', 'pod_uid', 'container_id', 'user'],
  rows({ devices }) {
    const rows = [...newestWorkloads(devices).values()].map((subject) => {
      const { owner, podUid, containerId, user } = subject;
      return {
        subject,
        labels: described.next({}, owner, { pod_uid: podUid, container_id: containerId, user }),
      };
    });
    described.rewind();
    return rows;
  },
};

const processes = perDevice({
  labels: ['D', 'P'],
  subjects: (device) => device.processes,
  ownerOf: ({ owner }) => owner,
  extraLabels: ({ pid, name }) => ({ pid: String(pid), name }),
});

export const WORKLOAD_METRICS = [
  ...metricsOf(workloads, [
    {
      name: 'gpumem_workload_memory_used_bytes',
      help: "Memory of all of an owner's processes on the device, whatever the cap on process series.",
      value: (workload) => workload.usedBytes,
    },
    {
      name: 'gpumem_workload_memory_peak_bytes',
      help: "Highest sample of the workload's memory in the trailing peak window.",
      value: (workload) => workload.peakBytes,
    },
    {
      name: 'gpumem_workload_memory_growth_bytes_per_second',
      help: "Sustained growth of the workload's memory, 0 when none is established.",
      value: (workload) => workload.growthBytesPerSecond,
    },
    {
      name: 'gpumem_workload_warming_up',
      help: '1 while the workload is too young for a leak verdict, else absent.',
      value: (workload) => workload.warmingUp || undefined,
    },
    {
      name: 'gpumem_workload_time_to_oom_seconds',
      help: 'While the workload leaks: until the device or its own limit runs out, whichever is first.',
      value: (workload) => workload.timeToOomSeconds,
    },
    {
      name: 'gpumem_workload_forecast_limit_bytes',
      help: "The limit that the workload's forecast is about, where that runs out before the device.",
      value: (workload) => workload.forecastLimitBytes,
    },
    {
      name: 'gpumem_workload_memory_lifetime_peak_bytes',
      help: "Highest sample of the workload's memory since it started.",
      value: (workload) => workload.lifetimePeakBytes,
    },
    {
      name: 'gpumem_workload_memory_byte_seconds_total',
      help: 'Memory times the time for which it was held, summed at every sample.',
      value: ({ byteSeconds = NaN }) => Math.round(byteSeconds),
      countedSince: (workload) => workload.countedSince,
    },
    {
      name: 'gpumem_workload_memory_idle_byte_seconds_total',
      help: 'The part of the byte-seconds in which the workload was idle. Absent where that cannot be known.',
      value: ({ idleByteSeconds = NaN }) => Math.round(idleByteSeconds),
      countedSince: (workload) => workload.countedSince,
    },
  ]),
  ...metricsOf(limits, [
    {
      name: 'gpumem_workload_memory_limit_bytes',
      help: "The workload's share of the device, where a policy or its client gives one.",
      value: (workload) => workload.limitBytes,
    },
  ]),
  ...metricsOf(descriptions, [
    { name: 'gpumem_workload_info', help: 'Always 1. The labels describe the workload.', value: () => 1 },
  ]),
  ...metricsOf(processes, [
    {
      name: 'gpumem_process_memory_used_bytes',
      help: 'Memory that the driver charges to the process. On the host device, its resident memory.',
      value: (process) => process.usedBytes,
      convention: { name: 'process.gpu.memory.usage', additive: true },
    },
    {
      name: 'gpumem_process_memory_peak_bytes',
      help: "Highest sample of the process's memory in the trailing peak window.",
      value: (process) => process.peakBytes,
    },
    {
      name: 'gpumem_process_memory_growth_bytes_per_second',
      help: "Sustained growth of the process's memory, 0 when none is established.",
      value: (process) => process.growthBytesPerSecond,
    },
  ]),
];
