// The history of a large node takes a second to read, so it is read device by device.
import { byPlace, deviceKey, type DeviceRef } from '../model/device.ts';
import type { DeviceTimeline, TimelineQuery } from '../model/timeline.ts';
import type { Pipeline } from '../pipeline/pipeline.ts';
import { mapYielding } from '../system/map-yielding.ts';

export type HistorySource = Pick<Pipeline, 'history' | 'latestReadings'>;

export async function readHistory(
  pipeline: HistorySource,
  query: TimelineQuery,
  isWanted: (device: DeviceRef) => boolean,
): Promise<DeviceTimeline[]> {
  const devices = pipeline.latestReadings().map(({ reading }) => reading.identity);
  const keys = devices.filter(isWanted).sort(byPlace).map(deviceKey);
  return (await mapYielding(keys, (key) => pipeline.history(query, (one) => deviceKey(one) === key))).flat();
}
