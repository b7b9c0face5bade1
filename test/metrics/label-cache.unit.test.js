import assert from 'node:assert/strict';
import { test } from 'node:test';
import { LabelCache } from '../../src/metrics/catalogue/labels.ts';

test('labels are kept while their row lasts, and dropped even if something still has the owner', () => {
  const cache = new LabelCache();
  const [stays, ends] = [{ name: 'alice/serve.py' }, { name: 'alice/train.py' }];
  const snapshot = (...owners) => {
    const labels = owners.map((owner) => cache.next({ gpu: '0' }, owner));
    cache.rewind();
    return labels;
  };
  const first = snapshot(stays, ends);
  snapshot(stays);
  const third = snapshot(stays, ends);
  assert.deepEqual(third, first);
  assert.equal(third[0], first[0]);
  assert.notEqual(third[1], first[1]);
});
