import assert from 'node:assert/strict';
import { test } from 'node:test';
import fc from 'fast-check';
import { restoreCells, saveCells } from '../../src/analysis/series/saved-cells.ts';

function restored(text, length) {
  const cells = new Float32Array(length);
  restoreCells(text, cells);
  return cells;
}

const base64 = (numbers) => Buffer.from(numbers.buffer).toString('base64');

test('any cells come back as they were, and are never longer than written in full', () => {
  const value = fc.constantFrom(NaN, 0, 1, 2 ** 36);
  const runs = fc.array(fc.tuple(fc.constantFrom(1, 1, 2, 31, 32, 33, 100), value, value), { minLength: 1 });
  const property = fc.property(runs, (all) => {
    const cells = Float32Array.from(all.flatMap(([count, ...pair]) => Array(count).fill(pair).flat()));
    const text = saveCells(cells);
    assert.deepEqual(restored(text, cells.length), cells);
    assert.ok(text.length <= base64(cells).length);
  });
  fc.assert(property, { seed: 1 });
});

test('runs are stored as format 2 has them', () => {
  const cells = Float32Array.from([...Array(7).fill([1, 2]).flat(), 0, 4]);
  const text = 'runs:BwAAAAAAgD8AAABAAQAAAAAAAAAAAIBA';
  assert.equal(saveCells(cells), text);
  assert.deepEqual(restored(text, cells.length), cells);
});

test('text that does not fill the cells exactly is refused', () => {
  const runs = [[], [3, 0, 0], [5, 0, 0], [4, 0], [5, 0, 0, -1, 0, 0], [2 ** 31 - 1, 0, 0]];
  const texts = runs.map((numbers) => `runs:${base64(Int32Array.from(numbers))}`);
  for (const text of [...texts, '', base64(new Float32Array(7)), base64(new Uint8Array(33))])
    assert.throws(() => restored(text, 8), /wrong size/, text);
});
