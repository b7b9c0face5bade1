// The client socket: who is connected, what each last reported, and the limits that they share.
import { EventEmitter } from 'node:events';
import { createServer, type Socket } from 'node:net';
import { DROP_REASONS, type ClientOom, type ClientsHealth } from '../../model/client.ts';
import { MiB } from '../../model/format.ts';
import type { Log } from '../../model/log.ts';
import { RateLimiter } from './rate-limiter.ts';
import { Cleanups } from './cleanups.ts';
import { Connection, hangUp } from './connection.ts';
import type { DeviceHint, Message } from './messages.ts';
import type { Credentials, Peer, Peers } from './peer.ts';
import { conceal, type Reveal } from './reveal.ts';
import { Sender } from './sender.ts';
import { listenOn } from './socket-file.ts';
import { ProtocolError } from './wire.ts';

const MAX_CONNECTIONS = { all: 512, user: 128, process: 4 };
const MAX_HELD_BYTES = 8 * MiB;
const REPORT_LIFE_MS = 10_000;
const SWEEP_EVERY_MS = 1000;
const WARN_EVERY_MS = 60_000;

const newLimiters = (): Record<'connections' | 'bytes' | 'ooms', RateLimiter> => ({
  connections: new RateLimiter({ perSecond: 50, burst: 2 * MAX_CONNECTIONS.user }),
  bytes: new RateLimiter({ perSecond: 2 * MiB, burst: 8 * MiB }),
  // Every rank of a job fails at once, but a stream of them must not push other events out.
  ooms: new RateLimiter({ perSecond: 1 / 60, burst: 32 }),
});

interface HubEvents {
  report: [connection: Connection];
  oom: [peer: Peer, hint: DeviceHint, oom: ClientOom];
}

export class ClientHub extends EventEmitter<HubEvents> {
  private readonly server = createServer((socket) => this.accept(socket));
  private readonly connections = new Set<Connection>();
  /** By pid, the one that connected longest ago first. */
  private readonly senders = new Map<number, Sender>();
  private readonly users = new Map<number, ReturnType<typeof newLimiters>>();
  private readonly cleanups: Cleanups;
  private readonly dropped = new Map(DROP_REASONS.map((reason) => [reason, 0]));
  private readonly warnedAt = new Map<string, number>();
  private sweeper: NodeJS.Timeout | undefined;

  constructor(
    private readonly peers: Peers,
    private readonly log: Log,
    private readonly reveal: Reveal,
  ) {
    super();
    this.cleanups = new Cleanups(log);
  }

  async listen(path: string): Promise<void> {
    await listenOn(this.server, path, this.log);
    this.server.on('error', (error) => this.warn('server', `the client socket failed: ${error.message}`));
  }

  close(): void {
    this.server.close();
    for (const connection of this.connections) this.forget(connection);
  }

  health(): ClientsHealth {
    const dropped = [...this.dropped].map(([reason, count]) => ({ reason, count }));
    return { connected: this.connections.size, dropped };
  }

  /** Those with a current report, one for each process. */
  reporting(): Connection[] {
    return [...this.connections].filter(({ report, isOrphan }) => report && !isOrphan);
  }

  /** Once a minute on each topic, so that no client can flood the log. */
  warn(topic: string, message: string, who?: Credentials): void {
    const now = performance.now();
    if (now - (this.warnedAt.get(topic) ?? -Infinity) < WARN_EVERY_MS) return;
    this.warnedAt.set(topic, now);
    this.log.warn({ client_pid: who?.pid, client_uid: who?.uid }, message);
  }

  private accept(socket: Socket): void {
    socket.on('error', () => {});
    const credentials = this.peers.credentialsOf(socket);
    if (!credentials) return void socket.destroy();
    this.sweeper ??= setInterval(() => this.sweep(), SWEEP_EVERY_MS).unref();
    try {
      this.checkRoom(credentials);
      const connection = new Connection(socket, this.senderOf(this.peers.find(credentials)));
      this.connections.add(connection);
      socket.setEncoding('utf8').on('data', (chunk: string) => this.receive(connection, chunk));
      socket.on('close', () => this.forget(connection));
    } catch (error) {
      this.refuse(socket, credentials, error);
    }
  }

  private checkRoom({ pid, uid }: Credentials): void {
    const peers = [...this.connections].map(({ sender }) => sender.peer);
    const check = (count: number, most: number, whose: string): void => {
      if (count >= most) throw new ProtocolError(`${whose} has ${most} connections already`, 'too_many');
    };
    check(peers.filter((peer) => peer.pid === pid).length, MAX_CONNECTIONS.process, 'its process');
    check(peers.filter((peer) => peer.uid === uid).length, MAX_CONNECTIONS.user, 'its user');
    check(peers.length, MAX_CONNECTIONS.all, 'the daemon');
    if (!this.limitersOf(uid).connections.take())
      throw new ProtocolError('its user connects too often', 'too_fast');
  }

  private senderOf(peer: Peer): Sender {
    const { senders } = this;
    const known = senders.get(peer.pid);
    const isSame = known?.peer.instance === peer.instance && known.peer.uid === peer.uid;
    const sender = isSame ? known : new Sender(peer);
    senders.delete(peer.pid);
    senders.set(peer.pid, sender);
    const [oldest = 0] = senders.keys();
    if (senders.size > MAX_CONNECTIONS.all) senders.delete(oldest);
    return sender;
  }

  private limitersOf(uid: number): ReturnType<typeof newLimiters> {
    const limiters = this.users.get(uid) ?? newLimiters();
    this.users.set(uid, limiters);
    return limiters;
  }

  private receive(connection: Connection, chunk: string): void {
    try {
      for (const [message, lineLength] of connection.read(chunk))
        this.handle(connection, message, lineLength);
    } catch (error) {
      return this.drop(connection, error);
    }
    // Held up until the next sweep and not dropped, since the fault may be another's of the same user.
    if (!this.limitersOf(connection.sender.peer.uid).bytes.take(chunk.length)) connection.socket.pause();
    const all = [...this.connections];
    if (all.reduce((sum, { heldBytes }) => sum + heldBytes, 0) <= MAX_HELD_BYTES) return;
    const largest = all.reduce((a, b) => (b.heldBytes > a.heldBytes ? b : a));
    const cause = `all reports together pass ${MAX_HELD_BYTES / MiB} MiB, and its own is the largest`;
    this.drop(largest, new ProtocolError(cause, 'too_large'));
  }

  private handle(connection: Connection, message: Message, lineLength: number): void {
    const { sender } = connection;
    const { peer } = sender;
    conceal(message, this.reveal);
    if (message.type === 'report') {
      const at = performance.now();
      if (sender.trim(message, at))
        this.warn(
          'names',
          `pid ${peer.pid} reports too many names of scopes, models or lines: new ones are left out`,
          peer,
        );
      for (const other of this.connections) if (other.sender.peer.pid === peer.pid) other.report = undefined;
      connection.report = { ...message, at, lineLength };
      this.emit('report', connection);
    } else if (message.type === 'oom') {
      if (sender.ooms.take() && this.limitersOf(peer.uid).ooms.take())
        this.emit('oom', peer, message.hint, message.oom);
    } else if (message.type === 'cleaned') {
      this.cleanups.done(sender, Math.max(0, message.freedBytes));
    } else {
      const target = this.reporting().find((one) => one.sender.peer.pid === message.pid);
      this.cleanups.request(connection, message.pid, target, message.aggressive);
    }
  }

  private drop(connection: Connection, error: unknown): void {
    this.refuse(connection.socket, connection.sender.peer, error);
    this.forget(connection);
  }

  private refuse(socket: Socket, who: Credentials, error: unknown): void {
    if (!(error instanceof ProtocolError)) throw error;
    const { reason, message } = error;
    this.dropped.set(reason, (this.dropped.get(reason) ?? 0) + 1);
    this.warn(reason, `dropped the client with pid ${who.pid} and uid ${who.uid}: ${message}`, who);
    hangUp(socket, message);
  }

  private forget(connection: Connection): void {
    this.connections.delete(connection);
    connection.socket.destroy();
  }

  private sweep(): void {
    const now = performance.now();
    const alive = new Map<Sender, boolean>();
    for (const sender of this.senders.values()) alive.set(sender, sender.peer.isAlive());
    for (const connection of this.connections) {
      const { socket, sender, report, isOrphan } = connection;
      // A sweep later, so that its last messages have been read.
      if (isOrphan) hangUp(socket, 'the process that connected has ended');
      connection.isOrphan = !(alive.get(sender) ?? sender.peer.isAlive());
      if (report && now - report.at > REPORT_LIFE_MS) connection.report = undefined;
      socket.resume();
    }
    for (const [sender, isAlive] of alive) if (!isAlive) this.senders.delete(sender.peer.pid);
    for (const [uid, limiters] of this.users)
      if (Object.values(limiters).every(({ isWhole }) => isWhole)) this.users.delete(uid);
    if (this.connections.size + this.senders.size + this.users.size > 0) return;
    clearInterval(this.sweeper);
    this.sweeper = undefined;
  }
}
