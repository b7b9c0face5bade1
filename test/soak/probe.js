// One built probe through days of samples, up to a thousand a second. Its garbage shows only after hours of them.
import { createTrackerFile } from '../../src/probe/call-tracker.ts';
import { ProbeChild } from '../../src/probe/probe-child.ts';
import { MiB } from '../support/common.js';
import { fakeNvml } from '../support/fake-nvml.js';
import { processCost } from '../support/process-tree.js';
import { atLeast, atMost } from './verdicts.js';

const GPUS = 8;
const PROCESSES_PER_GPU = 8;
const SAMPLES_PER_HOUR = 3600;
const SPEED = 1000;

/** Memory moves between any two samples, so that no process list can be skipped. */
const busyGpu = (_, gpu) => ({
  processes: Array.from({ length: PROCESSES_PER_GPU }, (_, at) => ({
    pid: 1000 + PROCESSES_PER_GPU * gpu + at,
    used: 1024 * MiB,
    growth: at === 0 ? SPEED * MiB : 0,
  })),
  total: 2 ** 50,
});

export async function run(t, { hours }) {
  const nvml = fakeNvml(t, { gpus: Array.from({ length: GPUS }, busyGpu) });
  Object.assign(process.env, nvml.env);
  const task = {
    backend: 'nvml',
    options: {
      procfs: '/proc',
      sysfs: '/sys',
      nvmlLibrary: nvml.settings['nvml.library'],
      reconfigureSeconds: 30,
    },
    ...{ intervalSeconds: 1 / SPEED, peakIntervalSeconds: 1 / SPEED, listShare: 1 },
  };
  const hourly = [];
  let [samples, lists] = [0, 0];
  let probe;
  await new Promise((resolve, reject) => {
    probe = new ProbeChild(task, createTrackerFile(), {
      onLine(line) {
        if (line.startsWith('{"failure"')) reject(new Error(line));
        if (!line.startsWith('{"sample"')) return;
        lists += line.split('"processList"').length - 1;
        if (++samples % SAMPLES_PER_HOUR > 0) return;
        if (hourly.push(processCost(probe.pid).privateMiB) === hours) resolve();
      },
      onEnded: (how) => reject(new Error(`the probe ended: ${how}`)),
      onNotStarted: ({ cause }) => reject(new Error(cause)),
    });
  }).finally(() => probe.end());

  console.log(
    `  ${samples} samples, and ${hourly[0].toFixed(1)} MiB of private memory after the first hour's`,
  );
  atLeast('per cent of readings with a process list', (100 * lists) / (samples * GPUS), 90);
  // V8's own full collections would hide a saw-tooth from medians.
  atMost('greatest rise since then, in MiB', Math.max(...hourly) - hourly[0], 1);
}
