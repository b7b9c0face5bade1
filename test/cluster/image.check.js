// Builds the image and looks at what is in it. image-run.check.js then runs it.
import assert from 'node:assert/strict';
import { statSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { archiveOf, buildah, buildGpumem, exportImages, IMAGES } from './images.js';
import { output } from './inside.js';

const FORBIDDEN =
  /(^|\/)(npm|npx|yarn|corepack|node_modules|cc1plus|bin\/(cc|gcc|[cg]\+\+|make)|lib(nvidia|cuda|rocm)[^/]*)$/m;
const mounted = (image) => buildah('mount', buildah('from', '--pull-never', image));
const find = (root, ...tests) => output('find', ['.', ...tests], { cwd: root });

test('the image', async (t) => {
  const base = mounted(buildGpumem());
  exportImages();
  const root = mounted(IMAGES.gpumem);
  const { config, rootfs } = JSON.parse(buildah('inspect', '--type', 'image', IMAGES.gpumem)).Docker;

  await t.test('runs `gpumem serve` as a user that is not root', () => {
    assert.deepEqual([config.Entrypoint, config.Cmd], [['gpumem'], ['serve']]);
    assert.equal(config.User, '65532:65532');
    assert.deepEqual(Object.keys(config.ExposedPorts), ['19400/tcp']);
    assert.equal(find(root, '-uid', '65532'), './var/lib/gpumem');
    assert.equal(statSync(join(root, 'var/lib/gpumem')).gid, 65532);
  });

  await t.test('has no compiler, npm, driver library or setuid program, though its base has some', () => {
    const setuid = ['-type', 'f', '-perm', '/6000'];
    assert.match(find(base), FORBIDDEN);
    assert.notEqual(find(base, ...setuid), '');
    assert.equal(FORBIDDEN.exec(find(root))?.[0], undefined);
    assert.equal(find(root, ...setuid), '');
  });

  await t.test('has none of them in a lower layer either', () => {
    const archive = archiveOf('gpumem');
    const [{ Layers }] = JSON.parse(output('tar', ['-xOf', archive, 'manifest.json']));
    assert.equal(Layers.length, rootfs.diff_ids.length);
    const names = Layers.map((layer) => output('sh', ['-c', 'tar -xOf "$0" "$1" | tar -t', archive, layer]));
    assert.match(names.join('\n'), /opt\/gpumem\/dist\/probe\.cjs/);
    assert.equal(FORBIDDEN.exec(names.join('\n').replaceAll(/\/$/gm, ''))?.[0], undefined);
  });

  await t.test('carries the licences, and none of the settings of its build', () => {
    for (const name of ['LICENSE', 'dist/THIRD-PARTY-NOTICES.txt'])
      assert.ok(statSync(join(root, 'opt/gpumem', name)).size > 0);
    assert.deepEqual(config.Env.map((entry) => entry.split('=')[0]).sort(), [
      'NVIDIA_DRIVER_CAPABILITIES',
      'PATH',
    ]);
  });
  t.diagnostic(output('du', ['-shc', '--apparent-size', 'opt/gpumem', '.'], { cwd: root }));
  buildah('rm', '--all');
});
