// Prometheus scrapes at a steady pace, so the reply can be made as soon as the last sample before it is in.
// A scrape then takes less than half the time. It is the same reply, from the same snapshot.
import { SNAPSHOT_LIFE_SECONDS, type Pipeline } from '../pipeline/pipeline.ts';
import { compress, type Route } from '../server/reply.ts';
import { monotonicSeconds } from '../system/clock.ts';

/** By this much a scrape may be early or late. */
const SLACK_SECONDS = 0.05;

/** `route` must keep its reply for as long as the snapshot lasts. */
export function renderAhead(route: Route, pipeline: Pick<Pipeline, 'on'>, intervalSeconds: number): Route {
  const keptSeconds = Math.min(intervalSeconds, SNAPSHOT_LIFE_SECONDS);
  let scrapes: { url: URL; time: number }[] = [];
  const render = async (url: URL): Promise<Buffer> => compress(await route(url));
  pipeline.on('sample', () => {
    const [first, second, last] = scrapes;
    if (!first || !second || !last) return;
    // From the scrape before the last, so that it also holds for a pair of servers.
    const dueInSeconds = second.time + (last.time - first.time) - monotonicSeconds();
    // A failure is the scrape's to report.
    if (dueInSeconds > -SLACK_SECONDS && dueInSeconds < keptSeconds + SLACK_SECONDS)
      render(last.url).catch(() => {});
  });
  return (url) => {
    scrapes = [...scrapes.slice(-2), { url, time: monotonicSeconds() }];
    return route(url);
  };
}
