import type { IncomingHttpHeaders } from 'node:http';
import { gzipSync } from 'node:zlib';
import { toPublicJson } from '../model/public-json.ts';

export interface Reply {
  status?: number;
  type: string;
  body: string | Buffer;
  gzipped?: Buffer;
}

export type Route = (url: URL, headers?: IncomingHttpHeaders) => Reply | Promise<Reply>;

/** By path. A path that ends in `/*` takes everything under it. */
export type Routes = Record<string, Route>;

/** Once, however often the reply is sent. */
export const compress = (reply: Reply): Buffer => (reply.gzipped ??= gzipSync(reply.body, { level: 1 }));

export const textReply = (body: string, status = 200): Reply => ({
  status,
  type: 'text/plain; charset=utf-8',
  body: `${body}\n`,
});
export const htmlReply = (body: string): Reply => ({ type: 'text/html; charset=utf-8', body });
export const jsonReply = (value: object): Reply => ({
  type: 'application/json',
  body: `${toPublicJson(value)}\n`,
});
