import type { EventSet, Handle, Nvml } from './api.ts';
import { STATUS } from './status.ts';

/** A faulty GPU can raise Xids without end. The rest wait for the next reading. */
const MAX_XIDS_PER_READING = 64;
const xid = new Float64Array(1);

/** One event set for each GPU, so that one that fails costs the others no event. */
export class XidWatch {
  private events?: EventSet;

  constructor(private readonly nvml: Nvml) {}

  /** Does nothing while it is watching. */
  start(gpu: Handle): void {
    this.events ??= this.nvml.watchXids(gpu).value;
  }

  take(): number[] {
    const xids: number[] = [];
    while (this.events && xids.length < MAX_XIDS_PER_READING) {
      const status = this.nvml.nextXid(this.events, xid);
      if (status === 0) xids.push(xid[0]!);
      // A wait may give a lost GPU's queued Xids or only its loss: NVML promises no order. So the set is kept.
      else if (status === STATUS.TIMEOUT || status === STATUS.GPU_IS_LOST) break;
      else this.stop();
    }
    return xids;
  }

  stop(): void {
    if (this.events) this.nvml.unwatchXids(this.events);
    this.events = undefined;
  }
}
