// The routes about the past: history, events and incidents.
import type { DeviceRef } from '../model/device.ts';
import { toProblem } from '../model/problem.ts';
import { toPublicJson } from '../model/public-json.ts';
import { parseTime } from '../model/units.ts';
import type { IncidentStore } from '../records/incident-store.ts';
import { parameter } from '../server/parameters.ts';
import { jsonReply, textReply, type Reply, type Routes } from '../server/reply.ts';
import type { Pipeline } from '../pipeline/pipeline.ts';
import { duration, wholeNumber } from '../settings/values.ts';
import { mapYielding } from '../system/map-yielding.ts';
import { isOldCommand, oldCommandsKnow } from './old-commands.ts';
import { readHistory, type HistorySource } from './read-history.ts';

const INCIDENTS = '/api/v1/incidents';
const MAX_HOLDERS = 50;

/** `gpu` is a device's label or its uuid. */
function isAskedFor({ searchParams }: URL, { gpu, uuid, mig }: DeviceRef): boolean {
  return [gpu, uuid].includes(searchParams.get('gpu') ?? gpu) && (searchParams.get('mig') ?? mig) === mig;
}

async function history(pipeline: HistorySource, url: URL): Promise<Reply> {
  const query = {
    rangeSeconds: parameter(url, 'range', '1h', duration('1s', '24h')),
    limit: parameter(url, 'limit', '10', wholeNumber(0, MAX_HOLDERS)),
  };
  const devices = await readHistory(pipeline, query, (device) => isAskedFor(url, device));
  if (devices.length === 0 && url.searchParams.has('gpu')) return textReply('No such device', 404);
  const parts = await mapYielding(devices, (device) => toPublicJson(device));
  return { type: 'application/json', body: `{"devices":[${parts.join()}]}\n` };
}

function events(pipeline: Pick<Pipeline, 'events'>, url: URL, isOld: boolean): Reply {
  const since = parameter(url, 'since', '0', parseTime);
  const asked = pipeline.events(since).filter(({ device }) => isAskedFor(url, device));
  return jsonReply({ events: isOld ? asked.filter(oldCommandsKnow) : asked });
}

async function incident(store: IncidentStore | undefined, url: URL): Promise<Reply> {
  const [id = '', file = 'manifest.json', ...rest] = url.pathname
    .slice(INCIDENTS.length)
    .split('/')
    .filter(Boolean);
  const body = rest.length === 0 && (await store?.file(id, file).catch(toProblem));
  if (!body) return textReply(`No such incident or file. They are listed at ${INCIDENTS}`, 404);
  if ('cause' in body) return textReply(`Cannot read this incident: ${body.cause}`, 404);
  return { type: file.endsWith('.json') ? 'application/json' : 'text/plain; charset=utf-8', body };
}

export function recordRoutes(
  pipeline: HistorySource & Pick<Pipeline, 'events'>,
  store?: IncidentStore,
): Routes {
  return {
    '/api/v1/history': (url) => history(pipeline, url),
    '/api/v1/events': (url, headers) => events(pipeline, url, isOldCommand(headers)),
    [INCIDENTS]: async () =>
      jsonReply({ recording: store !== undefined, incidents: (await store?.list()) ?? [] }),
    [`${INCIDENTS}/*`]: (url) => incident(store, url),
  };
}
