// The daemon's life: start everything, wait for a reason to stop, and stop it all in time.
import { exporterVariable, otlpEnabled } from '../metrics/otlp/enabled.ts';
import type { Log } from '../model/log.ts';
import { VERSION } from '../model/version.ts';
import { listen } from '../server/listener.ts';
import { ConfigReload } from './config-reload.ts';
import { whenDownTooLong } from './exit-after-down.ts';
import { createLog } from './logger.ts';
import { followPauseFile } from './pause-file.ts';
import { Pipeline } from '../pipeline/pipeline.ts';
import { renderAhead } from './render-ahead.ts';
import { createRoutes } from './routes.ts';
import type { Settings } from '../settings/table.ts';
import { stopSignal } from '../system/signals.ts';

function announce({ backends, isDemo }: Pipeline, settings: Settings, url: string, log: Log): void {
  log.info({ url, version: VERSION, backends }, `listening on ${url}, reading ${backends.join(' and ')}`);
  if (isDemo) log.warn({}, 'this is the demo: every figure is simulated');
  if (settings.backend === 'auto' && backends.includes('host')) {
    log.warn(
      {},
      'found no sign of a GPU, so this reports host memory. To insist on a GPU, set --backend to nvml or amdgpu. For simulated ones, set it to demo',
    );
  }
}

/** Resolves to the exit code. */
export async function serve(settings: Settings, readSettings: () => Promise<Settings>): Promise<number> {
  const log = createLog(settings);
  const reloading =
    settings.config === undefined
      ? undefined
      : new ConfigReload(settings.config, settings, readSettings, (all) => pipeline.usePolicies(all), log);
  const stopped = stopSignal(log, reloading && (() => void reloading.reload(true))).then(() => 0);
  const pipeline = new Pipeline(settings, log);
  const wantsOtlp = otlpEnabled(process.env);
  const otlp = wantsOtlp
    ? await (
        await import('../metrics/otlp/exporter.ts')
      ).startOtlp({ snapshot: () => pipeline.briefSnapshot(), log })
    : undefined;
  if (!wantsOtlp && exporterVariable(process.env, 'ENDPOINT'))
    log.warn({}, 'OTLP has an endpoint, but OTEL_METRICS_EXPORTER or OTEL_SDK_DISABLED turns it off');
  pipeline.otlpExports = otlp?.exports;
  const stateFolder = settings['state-dir'];
  const storage = stateFolder
    ? new (await import('./storage.ts')).Storage(stateFolder, pipeline, settings, log)
    : undefined;
  await storage?.restore();
  const routes = createRoutes(pipeline, storage?.incidents.store);
  const listener = await listen({
    ...settings['web.listen-address'],
    configFile: settings['web.config.file'],
    routes: { ...routes, '/metrics': renderAhead(routes['/metrics']!, pipeline, settings.interval) },
    log,
  });
  const { 'client.socket': socket, 'client.python-dir': pythonFolder } = settings;
  if (pythonFolder) (await import('./python-folder.ts')).offerPythonClient(pythonFolder);
  if (socket) await pipeline.listen(socket);
  announce(pipeline, settings, listener.url, log);
  const { 'pause-file': pauseFile, 'exit-after-down': downLimit } = settings;
  storage?.start();
  const ending = new AbortController();
  void reloading?.follow(ending.signal);
  if (pauseFile) void followPauseFile(pauseFile, pipeline, log, ending.signal);
  else pipeline.start();
  const failed = downLimit ? [whenDownTooLong(downLimit, pipeline, log, ending.signal).then(() => 1)] : [];

  const exitCode = await Promise.race([stopped, ...failed]);
  ending.abort();
  if (exitCode === 0) log.info({}, 'stopping');
  listener.close();
  pipeline.closeAccounts();
  // The last export comes first, while its readings are still fresh.
  await Promise.all([otlp?.shutdown(), storage?.close()]);
  await pipeline.close();
  return exitCode;
}
