import assert from 'node:assert/strict';
import { test } from 'node:test';
import fc from 'fast-check';
import stringWidth from 'string-width';
import { hanging } from '../../src/views/text-layout.ts';
import { GiB, tempFolder, writeFiles } from '../support/common.js';
import { asFlags, oneLine } from '../support/commands.js';
import { runGpumem } from '../support/daemon.js';
import { fakeNvml, gpuUuid, NVML } from '../support/fake-nvml.js';
import { FakeNode, podCgroup } from '../support/procfs.js';
import { tableLines } from '../../src/views/table.ts';

function machine(t, scenario) {
  const [nvml, node] = [fakeNvml(t, scenario), new FakeNode(t)];
  const flags = asFlags({ ...nvml.settings, ...node.settings });
  return { nvml, node, info: (...more) => runGpumem(['info', ...flags, ...more], { env: nvml.env }) };
}

function assertPlain(lines) {
  for (const line of lines) {
    assert.ok(stringWidth(line) <= 80, line);
    assert.doesNotMatch(line, /[\p{Cc}\u202e]/u);
  }
}

test('shows devices, and processes by their real names, whatever the interval', (t) => {
  const processes = [
    { pid: 11, used: 30 * GiB },
    { pid: 12, used: 2 * GiB },
  ];
  const { node, nvml, info } = machine(t, { gpus: [{ processes }, {}] });
  node.run(11, { cgroup: podCgroup(1) }).namePod(1, 'ml/trainer-0/main');
  node.run(12, { argv: ['python', 'serve.py', '--token=hush'] });
  const { status, stdout, stderr } = info('--interval=5m');
  assert.deepEqual([status, stderr], [0, '']);
  assert.match(stdout, /^Driver +NVIDIA 570\.86\.15$/m);
  assert.match(stdout, /^0 +NVIDIA H100 80GB HBM3 +32\.0 GiB +47\.5 GiB +79\.5 GiB +40% +50%$/m);
  // On a busy machine a second sample comes in, which gives a rate.
  assert.match(stdout, /^0 +11 +train\.py +ml\/trainer-0\/main +30\.0 GiB +(0 MiB\/min, )?warming up$/m);
  assert.match(stdout, /^0 +12 +serve\.py +alice\/serve\.py +2\.0 GiB +(0 MiB\/min, )?warming up$/m);
  assert.doesNotMatch(stdout, /hush/);
  assert.deepEqual(nvml.holders(), []);
});

test('--device takes an index, a uuid or an instance, and --detailed adds the rest', (t) => {
  const processes = Array.from({ length: 12 }, (_, at) => ({ pid: 100 + at, used: GiB }));
  const { node, info } = machine(t, { gpus: [{ processes }, { mig: [{}, {}] }] });
  for (const { pid } of processes) node.run(pid);
  const chosen = (name) =>
    JSON.parse(info('--format=json', `--device=${name}`).stdout).devices.map(
      ({ gpu, mig = '' }) => `${gpu}/${mig}`,
    );
  assert.deepEqual(chosen(gpuUuid(0)), ['0/']);
  assert.deepEqual(chosen('1'), ['1/', '1/1', '1/2']);
  assert.deepEqual(chosen('1/2'), ['1/2']);
  assert.deepEqual(chosen('0,1/2'), ['0/', '1/2']);
  assert.match(info('--device=0').stdout, /GPU 0 has 2 more, which --detailed lists/);
  const { stdout } = info('--device=0', '--detailed');
  assert.equal(stdout.match(/^0 +1\d\d /gm).length, 12);
  assert.match(stdout, /^0 +alice\/train\.py +12\.0 GiB/m);
  assert.match(stdout, /Temperature +60 °C/);
  const wrong = info('--device=0,9');
  assert.equal(wrong.status, 2);
  assert.match(wrong.stderr, /^gpumem: there is no device "9".*1\/2\n$/);
});

test('alerts have the figures of the tables, and --detailed has the breakdown', () => {
  const { stdout } = runGpumem(['info', '--backend=demo', '--detailed', '--device=0,4']);
  const text = oneLine(stdout);
  assert.equal(/GPU 4 runs out in about (\d+ min)/.exec(text)[1], /Forecast full in (\d+ min)/.exec(text)[1]);
  assert.equal(/GPU 0 is (\d+%) full/.exec(text)[1], /^0 +Demo.* (\d+%) +\d+%$/m.exec(stdout)[1]);
  assert.match(
    text,
    /weights 13\.5 GiB . other tensors \S+ GiB . cache 1\.5 GiB . outside the allocator 498 MiB/,
  );
  assert.match(stdout, /^log_metrics .* LEAK$/m);
  assertPlain(stdout.split('\n'));
  assert.doesNotMatch(runGpumem(['info', '--backend=demo']).stdout, /weights/);
});

test('a backend that is down says why and what to change, and exits 1', (t) => {
  const { info } = machine(t, { faults: [{ code: NVML.LIB_RM_VERSION_MISMATCH }] });
  const { status, stdout, stderr } = info();
  assert.equal(status, 1);
  assert.match(oneLine(stdout), /nvml down .*differ in version.*reload the nvidia modules/);
  assert.match(stderr, /^gpumem: nothing can be read: .*\n$/);
  assert.equal(JSON.parse(info('--format=json').stdout).backends[0].up, false);
});

test('a driver that hangs or crashes does not take the command with it', (t) => {
  for (const fault of [{ hang: true }, { crash: true }]) {
    const { status, stdout } = machine(t, { faults: [fault] }).info('--probe.timeout=300ms');
    assert.equal(status, 1);
    assert.match(stdout, /nvml +down +\w/);
  }
});

test('one lost GPU and hidden pids are told beside what can be read', (t) => {
  const { info } = machine(t, { gpus: [{}, { lost: true }] });
  const { status, stdout } = info('--pid-namespace=isolated');
  assert.equal(status, 0);
  assert.match(oneLine(stdout), /Down GPU 1: .*off the bus.*Note processes are hidden/);
});

test('an unused backend is told from a missing one, without loading its library', (t) => {
  const { nvml, info } = machine(t, { logCalls: true });
  const sysfs = writeFiles(tempFolder(t), { 'class/drm/card0/device/vendor': '0x1002\n' });
  const text = oneLine(info('--backend=host', '--path.procfs=/proc', `--path.sysfs=${sysfs}`).stdout);
  assert.match(text, /nvml unused there is an NVIDIA GPU or driver, .* Use --backend nvml /);
  assert.match(text, /amdgpu unused there is an AMD GPU .* Use --backend amdgpu /);
  assert.deepEqual(nvml.calls(), []);
  assert.match(oneLine(info(`--path.sysfs=${tempFolder(t)}`).stdout), /amdgpu unused no AMD GPU in /);
});

test('hostile and wide names stay text within 80 columns', (t) => {
  const processes = [11, 12].map((pid) => ({ pid, used: GiB }));
  const { node, info } = machine(t, { gpus: [{ name: 'Wide'.repeat(15), processes }] });
  node
    .run(11, { argv: ['python', '\x1b]0;x\x07\u202eevil.py'] })
    .run(12, { argv: ['python', `${'訓練'.repeat(25)}.py`] });
  const { stdout } = info('--detailed', '--node-name=a\x1b[2Jb');
  assertPlain(stdout.split('\n'));
  assert.match(stdout, /Host +a\\x1b\[2Jb/);
  const rows = stdout.match(/^0 +1[12] .*$/gm);
  assert.match(rows.join(), /訓練.*….*\.py/);
  assert.equal(stringWidth(rows[0]), stringWidth(rows[1]));
});

test('any text is laid out within 80 columns', () => {
  const unit = fc.constantFrom('a', ' ', '訓', '😀', 'e\u0301', '\x1b', '\n', '\u202e', '/');
  const text = fc.string({ unit, maxLength: 150, size: 'max' });
  const columns = [{ title: 'A' }, { title: 'B' }, { title: 'C', align: 'right' }];
  const fits = (a, b) =>
    assertPlain([...tableLines(columns, [[a, b, '1.0 GiB']], (_, line) => line), ...hanging('Note ', a)]);
  fc.assert(fc.property(text, text, fits), { seed: 6, numRuns: 100 });
});
