// `rocm-smi --showmeminfo vram --json`, and `amd-smi metric` or `monitor` with `--json`, as flat rows.
import { isMapping } from '../../model/public-json.ts';
import { ROCM_USED } from './layout.ts';

type AmdSmiObject = Record<string, unknown>;

/** amd-smi gives `{ value, unit }`, and its first versions a bare number of MiB. */
function sizeOf(field: unknown): unknown {
  return isMapping(field) ? `${String(field.value)} ${String(field.unit)}` : field;
}

/** Nothing for the JSON of any other program. */
export function amdRows(fields: AmdSmiObject): AmdSmiObject[] | undefined {
  const { gpu, timestamp, mem_usage: usage } = fields;
  const time = timestamp === undefined ? {} : { timestamp };
  if (isMapping(usage) && 'used_vram' in usage) {
    const [used_mib, total_mib, free_mib] = [usage.used_vram, usage.total_vram, usage.free_vram].map(sizeOf);
    return [{ ...time, gpu, used_mib, total_mib, free_mib }];
  }
  if (isMapping(fields.vram_used))
    return [{ ...time, gpu, used_mib: sizeOf(fields.vram_used), total_mib: sizeOf(fields.vram_total) }];
  let rows: AmdSmiObject[] | undefined;
  for (const device in fields) {
    const card = fields[device];
    if (!device.startsWith('card') || !isMapping(card)) continue;
    // Without sizes, its own keys make the better message.
    const sizes =
      ROCM_USED in card ? { used_bytes: card[ROCM_USED], total_bytes: card['VRAM Total Memory (B)'] } : card;
    (rows ??= []).push({ ...time, device, ...sizes });
  }
  return rows;
}
