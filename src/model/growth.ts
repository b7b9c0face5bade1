/** A leak in one series. Its times are the device's steady ones. */
export interface Growth {
  bytesPerSecond: number;
  since: number;
  grewBytes: number;
  /** Where `grewBytes` is not of this moment: the time up to which it counts. */
  until?: number;
  /** Where the process counts its steps. */
  bytesPerStep?: number;
  /** Called from outside for filling the device, while it could still be a warm-up. A finding, and never a page. */
  isWarmingUp?: boolean;
}

/** A part that accounts for this share of a gain explains it. */
export const EXPLAINS = 0.6;
