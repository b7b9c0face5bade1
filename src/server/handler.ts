import type { IncomingMessage, ServerResponse } from 'node:http';
import type { Log } from '../model/log.ts';
import { toProblem, UsageError } from '../model/problem.ts';
import { compress, textReply, type Reply, type Routes } from './reply.ts';

const GZIP_FROM_BYTES = 512;

function acceptsGzip(request: IncomingMessage): boolean {
  return /(^|,)\s*gzip\s*($|,|;\s*q=(?!0(\.0*)?\s*($|,)))/i.test(request.headers['accept-encoding'] ?? '');
}

async function route(routes: Routes, request: IncomingMessage): Promise<Reply> {
  const target = request.url ?? '';
  const url = URL.parse(target.startsWith('/') ? `http://gpumem${target}` : target);
  if (!url) return textReply('Bad request', 400);
  const found =
    routes[url.pathname] ??
    Object.entries(routes).find(
      ([path]) => path.endsWith('/*') && url.pathname.startsWith(path.slice(0, -1)),
    )?.[1];
  if (!found) return textReply('Not found. The routes are listed at /', 404);
  if (request.method !== 'GET' && request.method !== 'HEAD')
    return textReply('Only GET and HEAD are allowed', 405);
  return found(url, request.headers);
}

export function sendReply(request: IncomingMessage, response: ServerResponse, reply: Reply): void {
  const isGzipped = reply.body.length >= GZIP_FROM_BYTES && acceptsGzip(request);
  const body = isGzipped ? compress(reply) : reply.body;
  const hasBody =
    Number(request.headers['content-length']) > 0 || request.headers['transfer-encoding'] !== undefined;
  response.writeHead(reply.status ?? 200, {
    'Content-Type': reply.type,
    'Content-Length': Buffer.byteLength(body),
    'Cache-Control': 'no-store',
    'X-Content-Type-Options': 'nosniff',
    Vary: 'Accept-Encoding',
    ...(isGzipped && { 'Content-Encoding': 'gzip' }),
    ...(reply.status === 405 && { Allow: 'GET, HEAD' }),
    ...(reply.status === 401 && { 'WWW-Authenticate': 'Basic realm="gpumem"' }),
    // No route reads a body, so a connection that brings one is not kept.
    ...(hasBody && { Connection: 'close' }),
  });
  response.end(body);
}

/** The reply to a request. A route throws UsageError for a bad parameter. */
export async function answer(routes: Routes, request: IncomingMessage, log: Log): Promise<Reply> {
  try {
    return await route(routes, request);
  } catch (error) {
    if (error instanceof UsageError) return textReply(error.message, 400);
    log.error({ err: error }, `cannot answer a request: ${toProblem(error).cause}`);
    return textReply('Internal error: see the log', 500);
  }
}
