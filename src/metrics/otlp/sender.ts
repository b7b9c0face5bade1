// One export through the SDK's exporter, with a deadline that holds whatever the collector does.
import { subscribe } from 'node:diagnostics_channel';
import type { IncomingMessage } from 'node:http';
import { diag, DiagLogLevel } from '@opentelemetry/api';
import { ExportResultCode } from '@opentelemetry/core';
import { OTLPMetricExporter as JsonExporter } from '@opentelemetry/exporter-metrics-otlp-http';
import { OTLPMetricExporter as ProtobufExporter } from '@opentelemetry/exporter-metrics-otlp-proto';
import type { ResourceMetrics } from '@opentelemetry/sdk-metrics';
import { formatDuration } from '../../model/format.ts';
import type { Log } from '../../model/log.ts';
import type { OtlpSettings } from './settings.ts';

const LONGEST_QUOTE = 300;
const LONGEST_WAIT_MILLIS = 3_600_000;
/** The answers that the specification says to retry. */
const BUSY_STATUSES = [429, 502, 503, 504];

export interface OtlpSender {
  /** Rejects with the cause when the export fails. */
  send(metrics: ResourceMetrics): Promise<void>;
  /** The collector's last `Retry-After` has not passed. The SDK heeds only one within the same export. */
  isAskedToWait(): boolean;
  /** Waits for `work`. When the time is up, it fails the export under way and closes the connection. */
  finishWithin(millis: number, work?: Promise<void>): Promise<void>;
}

/** The SDK tells of points that a collector refused only through its diagnostic log. */
function logFirstPartialSuccess(log: Log): void {
  const ignore = (): void => {};
  // A collector's mere remark must not use up the warning of lost points.
  const logged = new Set<boolean>();
  const warn = (message: string, json: unknown): void => {
    if (!message.includes('Partial Success')) return;
    const { rejectedDataPoints, errorMessage } = JSON.parse(String(json)) as Record<string, unknown>;
    const hasLost = Number(rejectedDataPoints) > 0;
    if (logged.has(hasLost) || !(hasLost || errorMessage)) return;
    logged.add(hasLost);
    const response = String(json).slice(0, LONGEST_QUOTE);
    log.warn(
      { response },
      `OTLP collector accepted an export ${hasLost ? 'only in part' : 'with a warning'}: ${response}`,
    );
  };
  diag.setLogger({ warn, error: ignore, info: ignore, debug: ignore, verbose: ignore }, DiagLogLevel.WARN);
}

/** The header holds seconds or a date. */
function waitMillis({ statusCode = 0, headers: { 'retry-after': text = '' } }: IncomingMessage): number {
  const millis = /^\d+$/.test(text) ? Number(text) * 1000 : Date.parse(text) - Date.now();
  return BUSY_STATUSES.includes(statusCode) && millis > 0 ? Math.min(millis, LONGEST_WAIT_MILLIS) : 0;
}

export async function createSender(settings: OtlpSettings, log: Log): Promise<OtlpSender> {
  const { url, protocol, headers, gzip, tls, timeoutMillis } = settings;
  const OTLPMetricExporter = protocol === 'http/json' ? JsonExporter : ProtobufExporter;
  const agent =
    url.protocol === 'https:'
      ? new (await import('node:https')).Agent({ keepAlive: true, ...tls })
      : new (await import('node:http')).Agent({ keepAlive: true });
  /** Set while an export is under way. */
  let fail: ((error: Error) => void) | undefined;
  type Options = NonNullable<ConstructorParameters<typeof OTLPMetricExporter>[0]>;
  const exporter = new OTLPMetricExporter({
    url: url.href,
    // Asked before every attempt, which makes it the place to stop the retries of an aborted export.
    headers: () => (fail ? Promise.resolve(headers) : Promise.reject(new Error('aborted'))),
    timeoutMillis,
    compression: (gzip ? 'gzip' : 'none') as Options['compression'],
    httpAgentOptions: () => agent,
  });
  logFirstPartialSuccess(log);
  let waitUntil = 0;
  /** Of this export. A collector's own words are left out, because they may repeat a header. */
  let refusal: Error | undefined;
  subscribe('http.client.response.finish', (message) => {
    const { request, response } = message as { request: { agent?: unknown }; response: IncomingMessage };
    if (request.agent !== agent) return;
    const { statusCode = 0, headers } = response;
    const wait = waitMillis(response);
    waitUntil = performance.now() + wait;
    const asked = wait > 0 ? `, and asked to wait ${formatDuration(wait / 1000)}` : '';
    refusal = statusCode < 300 ? undefined : new Error(`the collector answered HTTP ${statusCode}${asked}`);
    // The SDK takes any 200 for success, even a proxy's login page.
    if (statusCode === 200 && headers['content-type']?.startsWith('text/html'))
      fail?.(new Error('the endpoint answered with a web page, so it is no collector'));
  });

  const abort = (): void => {
    const error = new Error('the collector did not answer in time');
    fail?.(error);
    // Closed without an error of ours, a socket looks like a reset, which the SDK retries.
    for (const socket of Object.values(agent.sockets).flat()) socket?.destroy(error);
    agent.destroy();
  };
  async function finishWithin(millis: number, work?: Promise<void>): Promise<void> {
    const deadline = setTimeout(abort, millis);
    await Promise.resolve(work).finally(() => clearTimeout(deadline));
  }
  return {
    finishWithin,
    isAskedToWait: () => performance.now() < waitUntil,
    send(metrics) {
      const sent = new Promise<void>((resolve, reject) => {
        refusal = undefined;
        fail = (error) => reject(refusal ?? error);
        exporter.export(metrics, ({ code, error }) =>
          code === ExportResultCode.SUCCESS
            ? resolve()
            : reject(refusal ?? error ?? new Error('the export failed')),
        );
      });
      // The SDK's timeout is one of silence: an answer that trickles in would never meet it.
      return finishWithin(timeoutMillis, sent).finally(() => (fail = undefined));
    },
  };
}
