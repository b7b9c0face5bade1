// Gathers the evidence on an OOM from its message, its client and the history, each where it knows best.
import {
  breakdown,
  isResident,
  isShare,
  leaksBehind,
  type ClientOom,
  type ClientState,
} from '../../model/client.ts';
import type { Evidence } from '../../model/evidence.ts';
import { GiB } from '../../model/format.ts';
import { sitePlace } from '../../model/leak-phrases.ts';
import type { OomVerdict } from '../../model/oom-cause.ts';
import type { OomMessage } from '../../model/oom-message.ts';
import { pidName, UNKNOWN_OWNER } from '../../model/owner.ts';
import { isUnenforced, POLICY_SOURCE } from '../../model/policy.ts';
import { verdictOn } from './cause.ts';
import type { Scene } from './scene.ts';
import { floorTrend } from './trend.ts';

/** What a process may hold beside its allocator, where a message does not say: a context, and libraries' buffers. */
const OVERHEAD = { bytes: 1.5 * GiB, share: 0.1 };
/** A message rounds its figures. */
const ROUNDING = 0.99;
/** A request of unknown size is taken for this part of a share. */
const ASSUMED_REQUEST_SHARE = 0.15;

export interface OomFacts {
  message?: OomMessage;
  scene?: Scene;
  oom?: ClientOom;
  /** The report that came before `oom`. */
  client?: ClientState;
}

type Member = Scene['processes'][number];

const total = (members: { usedBytes?: number }[]): number =>
  members.reduce((sum, { usedBytes = 0 }) => sum + usedBytes, 0);

/** The neighbour is the owner that took the most just before or beyond its share, or else holds the most. */
function neighbours(others: Member[], othersBytes: number): Evidence {
  const owners = [...new Set(others.map(({ owner }) => owner))].map((name) => {
    const members = others.filter(({ owner }) => owner === name);
    const gainBytes = members.reduce((sum, { gainBytes = 0 }) => sum + gainBytes, 0);
    const [largest] = members.toSorted((a, b) => (b.usedBytes ?? 0) - (a.usedBytes ?? 0));
    return {
      name: name === UNKNOWN_OWNER.name ? pidName(largest?.pid) : name,
      bytes: total(members),
      gainBytes,
      limitBytes: largest?.limitBytes ?? Infinity,
    };
  });
  const weight = ({ bytes, gainBytes, limitBytes }: (typeof owners)[number]): number =>
    gainBytes + Math.max(0, bytes - limitBytes) + bytes / 20;
  const [first] = owners.sort((a, b) => weight(b) - weight(a));
  // Most of it is held by processes that cannot be seen from here.
  if (!first || total(others) < othersBytes / 2) return { othersBytes };
  const { name, bytes, gainBytes, limitBytes } = first;
  return {
    othersBytes,
    neighbour: name,
    neighbourBytes: bytes,
    neighbourGainBytes: gainBytes || undefined,
    ...(bytes > limitBytes && { neighbourLimitBytes: limitBytes }),
  };
}

function seenNeighbours({ processes, usedBytes = 0 }: Scene): Evidence {
  const ownBytes = total(processes.filter(({ isOwn }) => isOwn));
  const others = processes.filter(({ isOwn }) => !isOwn);
  // What no listed process holds may be the victim's, unless it is listed too.
  return neighbours(others, Math.max(total(others), ownBytes > 0 ? usedBytes - ownBytes : 0));
}

function reportedNeighbours(message: OomMessage, seen: Member[]): Evidence {
  const {
    processes = [],
    totalBytes = NaN,
    freeBytes = NaN,
    allocatedBytes = NaN,
    cachedBytes = 0,
  } = message;
  const usedBytes = totalBytes - freeBytes;
  const reservedBytes = allocatedBytes + cachedBytes;
  // In a container the driver may list the process itself as another: it is the smallest that fits its allocator.
  const unlisted = { pid: NaN, usedBytes: usedBytes - total(processes) };
  const [self] = [...processes, unlisted]
    .filter((one) => message.processBytes === undefined && one.usedBytes >= ROUNDING * reservedBytes)
    .sort((a, b) => a.usedBytes - b.usedBytes);
  const listed = processes.filter((one) => one !== self);
  const isToldApart = message.processBytes !== undefined || self !== undefined || listed.length > 1;
  const others = (isToldApart ? listed : [])
    .map((one) => ({
      owner: pidName(one.pid),
      isOwn: false,
      ...seen.find(({ pid }) => pid === one.pid),
      ...one,
    }))
    .filter(({ isOwn }) => !isOwn);
  const estimateBytes = reservedBytes + OVERHEAD.bytes + OVERHEAD.share * totalBytes;
  const ownBytes = message.processBytes ?? (self && self !== unlisted ? self.usedBytes : estimateBytes);
  const restBytes = seen.some(({ isOwn }) => isOwn) ? 0 : usedBytes - ownBytes || 0;
  if (others.length === 0 && message.processBytes === undefined && restBytes > 0)
    return { othersBytes: usedBytes - reservedBytes };
  return neighbours(others, Math.max(total(others), restBytes));
}

function seenTrend({ oom, scene }: OomFacts): Evidence {
  const floors = oom?.floors?.map(({ secondsAgo, ...point }) => ({ ...point, time: -secondsAgo }));
  const reported = floors && floorTrend(floors);
  const rise = [reported, scene?.inside].find((one) => one?.trend === 'rising');
  // The driver's figure of a job in its first steps shows only its start.
  return (
    rise ?? reported ?? scene?.inside ?? (floors?.length ? { trend: 'starting' } : (scene?.outside ?? {}))
  );
}

/** The client's lines are added to a rise, and never make one. */
function trendOf(facts: OomFacts): Evidence {
  const seen = seenTrend(facts);
  if (seen.trend !== 'rising' || seen.outsideAllocator) return seen;
  const leaks = leaksBehind([facts.client ?? facts.scene?.report], seen.growthBytesPerSecond);
  return leaks ? { ...seen, leaks, site: leaks[0] && sitePlace(leaks[0]) } : seen;
}

/** A job far below its share ran out of something else. A pool may fail at any fill, from its pieces. */
function limitOf({ client }: OomFacts, neededBytes: number): Evidence {
  if (!client || (isShare(client) && neededBytes < (client.limitBytes ?? 0) / 2)) return {};
  return { limitBytes: client.limitBytes, limitSource: client.limitSource };
}

/** A policy only tells of a share. It can have stopped a job that was within it, and needed more. */
function policyLimit({ scene, message }: OomFacts, ownBytes: number): Evidence {
  const limitBytes = scene?.limitBytes ?? NaN;
  const neededBytes = ownBytes + (message?.requestedBytes ?? ASSUMED_REQUEST_SHARE * limitBytes);
  const isReached = neededBytes >= ROUNDING * limitBytes && !isUnenforced(limitBytes, ownBytes);
  return isReached ? { limitBytes, limitSource: POLICY_SOURCE } : {};
}

export function judgeOom(facts: OomFacts): OomVerdict {
  const { message = { framework: '' }, scene, client } = facts;
  const { usedBytes, capacityBytes = message.totalBytes, processes = [] } = scene ?? {};
  const ownBytes = total(processes.filter(({ isOwn }) => isOwn)) || undefined;
  const seenFreeBytes =
    usedBytes === undefined || !capacityBytes ? undefined : Math.max(0, capacityBytes - usedBytes);
  const [reported, seen] = [reportedNeighbours(message, processes), scene ? seenNeighbours(scene) : {}];
  // A message is of the very moment, and a sample may have missed a neighbour's last allocation.
  const others = ROUNDING * (reported.othersBytes ?? 0) > (seen.othersBytes ?? 0) ? reported : seen;
  const isPool = message.isPooled && ownBytes !== undefined;
  const clientLimit = limitOf(
    facts,
    (message.processBytes ?? ownBytes ?? Infinity) + (message.requestedBytes ?? Infinity),
  );
  const byPolicy = policyLimit(facts, Math.max(message.processBytes ?? 0, ownBytes ?? 0));
  const limit = (byPolicy.limitBytes ?? NaN) <= (clientLimit.limitBytes ?? Infinity) ? byPolicy : clientLimit;
  const evidence: Evidence = {
    usedBytes,
    capacityBytes: message.totalBytes ?? capacityBytes,
    requestedBytes: message.requestedBytes,
    freeBytes: message.freeBytes ?? seenFreeBytes,
    processBytes: message.processBytes || ownBytes,
    allocatedBytes: message.allocatedBytes ?? client?.allocatedBytes,
    // A report is of another moment, at which any allocator has much unused.
    cachedBytes: message.cachedBytes,
    limitBytes: message.limitBytes ?? limit.limitBytes,
    limitSource: message.limitSource ?? limit.limitSource ?? (isPool ? 'pool' : undefined),
    ...(others.othersBytes ? others : {}),
    ...trendOf(facts),
  };
  return { ...verdictOn(evidence), breakdown: client && !isResident(client) ? breakdown(client) : undefined };
}
