// Times driver calls in this process, one after another.
import { PROCESS_LISTS } from '../../src/backends/nvml/api.ts';
import { askMemory } from '../../src/backends/nvml/readings.ts';
import { loadAddon } from '../../src/system/addon.ts';

const ROUNDS = 50;

function time(name, call) {
  const samples = Array.from({ length: ROUNDS }, () => {
    const start = performance.now();
    call();
    return performance.now() - start;
  }).sort((a, b) => a - b);
  const status = call()?.status;
  const figures = `median ${samples[ROUNDS / 2].toFixed(3)} ms, worst ${samples.at(-1).toFixed(3)} ms`;
  console.log(`  ${name.padEnd(28)} ${figures}${status ? ` (NVML status ${status})` : ''}`);
}

function timeNvmlCalls(index) {
  const { nvml } = loadAddon();
  const handle = nvml.handle(index).value;
  const calls = 'uuid name pciBusId migEnabled';
  for (const name of calls.split(' ')) time(`nvml ${name}`, () => nvml[name](handle));
  time('nvml memory', () => askMemory(nvml, handle));
  const entries = new Float64Array(4096);
  for (const [name, list] of Object.entries(PROCESS_LISTS))
    time(`nvml ${name} processes`, () => ({ status: nvml.processes(handle, list, entries) }));
}

export function printLatencies(name, backend) {
  for (const [index, card] of backend.listCards().entries()) {
    console.log(`Latency of ${name} card ${card.id}, over ${ROUNDS} calls`);
    if (name === 'nvml') timeNvmlCalls(index);
    time('open', () => card.open());
    for (const device of card.open()) {
      const suffix = device.identity.mig ? ` of MIG ${device.identity.mig}` : '';
      for (const method of ['readMemory', 'readProcesses', 'readSensors', 'takeXids'])
        if (device[method]) time(method + suffix, () => device[method]());
    }
  }
}
