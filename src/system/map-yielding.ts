import { setImmediate as nextTurn } from 'node:timers/promises';

/** A `map` that lets samples and scrapes in between its items. */
export async function mapYielding<T, U>(items: Iterable<T>, work: (item: T) => U): Promise<U[]> {
  const results: U[] = [];
  for (const item of items) {
    if (results.length > 0) await nextTurn();
    results.push(work(item));
  }
  return results;
}
