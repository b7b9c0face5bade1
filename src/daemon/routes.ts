import { createPrometheusRenderer } from '../metrics/prometheus.ts';
import type { Snapshot } from '../model/snapshot.ts';
import type { IncidentStore } from '../records/incident-store.ts';
import { jsonReply, textReply, type Reply, type Route, type Routes } from '../server/reply.ts';
import { isOldCommand, oldCommandsKnow } from './old-commands.ts';
import type { Pages, PageSource } from './pages.ts';
import type { Pipeline } from '../pipeline/pipeline.ts';
import { recordRoutes } from './record-routes.ts';

type RouteSource = PageSource & Pick<Pipeline, 'isReady' | 'briefSnapshot'>;

/** Renders at most once per snapshot. The reply is kept on it: in a WeakMap, it would live on until a full collection. */
function perSnapshot(
  take: () => Snapshot,
  render: (snapshot: Snapshot, url: URL) => Reply | Promise<Reply>,
): Route {
  const reply = Symbol();
  return (url) => {
    const snapshot: Snapshot & { [reply]?: ReturnType<Route> } = take();
    if (!snapshot[reply]) Object.defineProperty(snapshot, reply, { value: render(snapshot, url) });
    return snapshot[reply]!;
  };
}

function snapshotRoute(pipeline: RouteSource): Route {
  const whole = perSnapshot(
    () => pipeline.snapshot(),
    (snapshot) => jsonReply(snapshot),
  );
  const forOldCommands = perSnapshot(
    () => pipeline.snapshot(),
    (snapshot) => jsonReply({ ...snapshot, alerts: snapshot.alerts.filter(oldCommandsKnow) }),
  );
  return (url, headers) => (isOldCommand(headers) ? forOldCommands : whole)(url);
}

export function createRoutes(pipeline: RouteSource, incidents: IncidentStore | undefined): Routes {
  const prometheus = createPrometheusRenderer();
  let loaded: Pages | undefined;
  // Most daemons are never looked at, and so never hold the code of the pages.
  const pages = async (): Promise<Pages> => {
    const { Pages } = await import('./pages.ts');
    return (loaded ??= new Pages(pipeline, incidents, links));
  };
  const routes: Routes = {
    '/metrics': perSnapshot(
      () => pipeline.briefSnapshot(),
      async (snapshot) => ({
        type: prometheus.contentType,
        body: Buffer.from(await prometheus.render(snapshot)),
      }),
    ),
    '/report': async (url) => (await pages()).present(url, 'report'),
    '/api/v1/snapshot': snapshotRoute(pipeline),
    ...recordRoutes(pipeline, incidents),
    '/-/healthy': () => textReply('Healthy'),
    '/-/ready': () => (pipeline.isReady ? textReply('Ready') : textReply('No sample was tried yet', 503)),
  };
  const links = Object.keys(routes).filter((path) => !path.endsWith('*'));
  const live: Route = async (url) => (await pages()).present(url, 'live');
  // A load balancer may check on / all day.
  const plain = perSnapshot(
    () => pipeline.snapshot(),
    (_, url) => live(url),
  );
  const incidentPages: Route = async (url) => (await pages()).incidents(url);
  return {
    ...routes,
    '/': (url) => (url.search ? live(url) : plain(url)),
    '/incidents': incidentPages,
    '/incidents/*': incidentPages,
  };
}
