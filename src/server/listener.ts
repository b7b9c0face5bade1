import { once } from 'node:events';
import {
  createServer,
  type IncomingMessage,
  type Server,
  type ServerOptions,
  type ServerResponse,
} from 'node:http';
import type { AddressInfo, Socket } from 'node:net';
import type { Log } from '../model/log.ts';
import { ProblemError } from '../model/problem.ts';
import { answer, sendReply } from './handler.ts';
import type { Routes } from './reply.ts';

export interface ListenerOptions {
  host?: string;
  port: number;
  configFile?: string;
  routes: Routes;
  log: Log;
}

export interface Listener {
  url: string;
  close(): void;
}

const LISTEN_ERRORS: Record<string, string> = {
  EADDRINUSE: 'it is already in use',
  EACCES: 'ports under 1024 need privileges',
  EADDRNOTAVAIL: 'this machine has no such address',
};

const LIMITS: ServerOptions = {
  maxHeaderSize: 16 * 1024,
  headersTimeout: 10_000,
  requestTimeout: 10_000,
  connectionsCheckingInterval: 5000,
  // Longer than the usual scrape intervals, which saves a handshake each time.
  keepAliveTimeout: 75_000,
};
const STALLED_AFTER_MS = 15_000;
const MAX_CONNECTIONS = 256;

/** The oldest connection makes room: refusing the newest would let idle ones shut out the kubelet. */
function capConnections(server: Server): void {
  const open = new Set<Socket>();
  server.on('connection', (socket: Socket) => {
    open.add(socket.on('close', () => open.delete(socket)));
    const [oldest] = open;
    if (open.size > MAX_CONNECTIONS && oldest) open.delete(oldest.destroy());
  });
}

export async function listen({ host, port, configFile, routes, log }: ListenerOptions): Promise<Listener> {
  const guard =
    configFile === undefined
      ? undefined
      : new (await import('./web/guard.ts')).Guard(configFile, LIMITS, log);
  const server = guard?.server ?? createServer(LIMITS);
  const respond = async (request: IncomingMessage, response: ServerResponse): Promise<void> => {
    const reply = (await guard?.refusal(request, response)) ?? (await answer(routes, request, log));
    sendReply(request, response, reply);
  };
  server.on(
    'request',
    (request, response) => void respond(request, response).catch(() => response.destroy()),
  );
  capConnections(server.setTimeout(STALLED_AFTER_MS));
  const name = host?.includes(':') ? `[${host}]` : host;
  try {
    await once(server.listen(port, host), 'listening');
  } catch (error) {
    const { code = '', message } = error as NodeJS.ErrnoException;
    const cause = `cannot listen on ${name ?? ''}:${port}: ${LISTEN_ERRORS[code] ?? message}`;
    const isDefaultTaken = code === 'EADDRINUSE' && port === 19400;
    const holder = isDefaultTaken ? 'Another gpumem may have it, or on AKS the managed dcgm-exporter. ' : '';
    throw new ProblemError(cause, `${holder}Choose another with --web.listen-address`);
  }
  server.on('error', (error) => log.error({}, `the listener failed: ${error.message}`));
  return {
    url: `${guard?.scheme ?? 'http'}://${name ?? 'localhost'}:${(server.address() as AddressInfo).port}`,
    close() {
      server.close();
      server.closeAllConnections();
    },
  };
}
