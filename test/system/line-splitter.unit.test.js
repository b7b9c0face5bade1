import assert from 'node:assert/strict';
import { test } from 'node:test';
import fc from 'fast-check';
import { LineSplitter } from '../../src/system/line-splitter.ts';

const line = fc.string({ unit: fc.constantFrom('a', ' ', 'é', '😀'), maxLength: 30 });
const lineEnd = fc.constantFrom('\n', '\r\n', '\r');

test('lines come out the same wherever the text is cut, and however they end', () => {
  const cases = [fc.array(line), line, lineEnd, fc.integer({ min: 1, max: 50 })];
  const property = fc.property(...cases, (lines, unended, end, size) => {
    const text = lines.map((one) => one + end).join('') + unended;
    const [splitter, found] = [new LineSplitter(), []];
    for (let at = 0; at < text.length; at += size) found.push(...splitter.split(text.slice(at, at + size)));
    assert.deepEqual([found, splitter.takePending()], [lines, unended]);
  });
  fc.assert(property, { seed: 1 });
});

test('a line that comes a character at a time is whole, and its length is checked as it grows', () => {
  const lengths = [];
  const splitter = new LineSplitter((length) => lengths.push(length));
  const text = '0123456789'.repeat(300);
  const found = [...`${text}\n`].flatMap((character) => [...splitter.split(character)]);
  assert.deepEqual(found, [text]);
  assert.deepEqual(lengths.slice(-3), [2999, 3000, 3000]);
});
