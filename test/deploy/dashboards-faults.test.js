// What the demo never shows: a healthy node, a paused one, a broken driver and a dead exporter.
import assert from 'node:assert/strict';
import { join } from 'node:path';
import { test } from 'node:test';
import { eventually, freePort, GiB, tempFolder, writeFiles } from '../support/common.js';
import { startDaemon } from '../support/daemon.js';
import { fakeNvml } from '../support/fake-nvml.js';
import { needsPrometheus, startPrometheus } from '../support/prometheus.js';
import { drawTable, needsLibraries } from './dashboards-grafana.js';
import { ask, COMMITTED, panelOf, scrapeNodes } from './dashboards-queries.js';

test(
  'zero, unknown and failed look different, with no recording rule loaded',
  needsPrometheus(),
  async (t) => {
    const folder = writeFiles(tempFolder(t), { pause: '' });
    const nvml = fakeNvml(t, { gpus: [{ processes: [{ pid: process.pid, used: 70 * GiB }] }] });
    const [healthy, young, paused, broken] = await Promise.all([
      startDaemon(t, { ...nvml.settings, 'alert.warmup': '1s' }, { env: nvml.env }),
      startDaemon(t, nvml.settings, { env: nvml.env }),
      startDaemon(t, { backend: 'demo', 'pause-file': join(folder, 'pause') }),
      startDaemon(t, { backend: 'nvml', 'nvml.library': join(folder, 'missing.so') }),
    ]);
    const nowhere = `http://127.0.0.1:${await freePort()}`;
    const nodes = {
      healthy: healthy.url,
      young: young.url,
      paused: paused.url,
      broken: broken.url,
      dead: nowhere,
    };
    const prometheus = await startPrometheus(t, {
      config: {
        scrape_configs: [scrapeNodes(nodes, 'renamed'), scrapeNodes({ stranger: nowhere }, 'other')],
      },
    });
    await eventually(async () => {
      assert.equal((await prometheus.query('up')).length, 6);
      const judged = await prometheus.query(
        'gpumem_device_memory_used_bytes unless gpumem_device_warming_up',
      );
      assert.deepEqual(
        judged.map(({ labels }) => labels.node),
        ['healthy'],
      );
    });

    const reads = async (name, title, picks) => {
      const { targets, fieldConfig } = panelOf(name, title);
      const [series] = await ask(prometheus, COMMITTED[name], targets[0], { picks });
      const { mappings, noValue } = fieldConfig.defaults;
      return series ? (mappings?.[0].options[series.value[1]]?.text ?? series.value[1]) : noValue;
    };
    const shown = {};
    for (const node of Object.keys(nodes))
      shown[node] = await Promise.all(
        ['Exporter', 'Next OOM', 'Alerts'].map((title) => reads('node', title, { node })),
      );
    assert.deepEqual(shown, {
      healthy: ['OK', 'None', '0'],
      young: ['OK', 'Not judged', 'Not judged'],
      paused: ['Paused', 'No data', 'No data'],
      broken: ['Backend down', 'No data', 'No data'],
      dead: ['Scrape fails', 'No data', 'No data'],
    });
    assert.equal(await reads('fleet', 'Nodes unseen'), '2');
    assert.equal(await reads('fleet', 'Nodes unseen', { node: ['healthy', 'paused'] }), '0');
    const read = (name, titles, picks) => Promise.all(titles.map((title) => reads(name, title, picks)));
    const verdicts = ['Leaks', 'Next OOM', 'Warming up'];
    assert.deepEqual(await read('fleet', verdicts), ['0', 'None', '1']);
    assert.deepEqual(await read('fleet', verdicts, { node: 'young' }), ['Not judged', 'Not judged', '1']);
    const figures = ['State', 'Growth / h', 'Next OOM'];
    assert.deepEqual(await read('workload', figures, { node: 'healthy' }), ['OK', '0', 'None']);
    assert.deepEqual(await read('workload', figures, { node: 'young' }), [
      'Warming up',
      'Not judged',
      'Not judged',
    ]);

    await t.test('what is too young to be judged is not shown as OK', needsLibraries(), async () => {
      const tables = {
        fleet: ['Fullest devices'],
        node: ['Devices', 'Workloads', 'Processes'],
        workload: ['Where it runs', 'Processes'],
      };
      for (const [name, titles] of Object.entries(tables))
        for (const title of titles) {
          const { rows } = await drawTable(prometheus, COMMITTED[name], panelOf(name, title), {
            node: 'young',
          });
          assert.equal(rows.length, 1, title);
          for (const [column, cell] of Object.entries(rows[0]))
            if (/State|Growth|OOM/.test(column))
              assert.deepEqual(
                cell,
                { text: column === 'State' ? 'Warming up' : 'Not judged', color: 'text' },
                `${title}: ${column}`,
              );
        }
    });

    await t.test('a device that stops answering is counted as down', async () => {
      assert.equal(await reads('fleet', 'Devices down'), '0');
      nvml.set({ gpus: [{ used: 70 * GiB, lost: true }] });
      // Two of the nodes read this driver.
      await eventually(async () => assert.equal(await reads('fleet', 'Devices down'), '2'), 20);
      assert.equal(await reads('fleet', 'Devices down', { node: 'healthy' }), '1');
    });
  },
);
