import type { ChildProcess } from 'node:child_process';
import net from 'node:net';
import { isMainThread, type Worker } from 'node:worker_threads';
import { patch, realNowMs } from '../real.js';

// An open socket, child or thread would keep Node from ever reporting idleness. So each is
// unreferenced, and virtual time is held back only while one has been asked something and not answered.

const WAITS_MS = {
  quick: { answer: 5000, aside: 25, trailing: 3 },
  patient: { answer: 60_000, aside: 300, trailing: 300 },
};

interface Channel {
  askedAtMs?: number;
  /** It once let a message go unanswered, so it is not waited on for long again. */
  mute?: boolean;
  /** Its output is an answer. Not so for a command, which is done only when it exits. */
  answers: boolean;
}

const channels = new WeakMap<object, Channel>();
const asked = new Set<Channel>();
let heardAtMs = -Infinity;
let onChange = (): void => {};

function ask(channel: Channel): void {
  channel.askedAtMs = realNowMs();
  asked.add(channel);
}

function hear(channel: Channel, closed = false): void {
  if (closed || channel.answers) asked.delete(channel);
  else if (asked.has(channel)) ask(channel);
  heardAtMs = realNowMs();
  onChange();
}

function release(handle: { unref?(): unknown; ref?(): unknown } | null | undefined): void {
  // A user's thread has no virtual clock, and would exit.
  if (!isMainThread) return;
  handle?.unref?.();
  // Pools reference a connection each time that they lend it.
  if (handle?.ref) handle.ref = () => handle;
}

export function watchSocket(socket: net.Socket): void {
  const channel: Channel = { answers: true };
  channels.set(socket, channel);
  release(socket);
  ask(channel);
  // What was written while connecting goes out first, and is still unanswered.
  socket.prependOnceListener('secureConnect', () => hear(channel));
  socket.prependOnceListener('connect', () => ('encrypted' in socket ? undefined : hear(channel)));
  socket.once('close', () => hear(channel, true));
}

export function watchChild(child: ChildProcess): void {
  const channel: Channel = { answers: false };
  for (const stream of child.stdio ?? []) {
    if (stream && stream !== child.stderr) channels.set(stream, channel);
    release(stream as net.Socket);
  }
  release(child);
  release(child.channel);
  ask(channel);
  // A command that is given its input and left to finish is no server.
  child.stdin?.once('finish', () => {
    channel.answers = false;
    if (child.exitCode === null) ask(channel);
  });
  watchMessages(child, 'send', 'close', channel);
}

export function watchThread(thread: Worker): void {
  const channel: Channel = { answers: true };
  release(thread);
  ask(channel);
  // Listening for messages references the thread's port again.
  thread.on('newListener', () => queueMicrotask(() => release(thread)));
  watchMessages(thread, 'postMessage', 'exit', channel);
}

function watchMessages(peer: NodeJS.EventEmitter, sender: string, lastEvent: string, channel: Channel): void {
  patch(peer, sender, (send) => (...args) => {
    channel.answers = true;
    ask(channel);
    return send.apply(peer, args);
  });
  patch(peer, 'emit', (emit) => (name, ...args) => {
    if (name === 'message' || name === 'error' || name === lastEvent) hear(channel, name !== 'message');
    return emit.call(peer, name, ...args);
  });
}

export function installRealIo(listener: () => void): void {
  onChange = listener;
  // A socket upgraded to TLS is a new object over the watched one.
  const channelOf = (socket: net.Socket): Channel | undefined =>
    channels.get(socket) ?? channels.get(Reflect.get(socket, '_parent') ?? socket);
  patch(
    net.Socket.prototype,
    '_writeGeneric',
    (write) =>
      function (...args) {
        const channel = channelOf(this);
        if (channel) {
          channel.answers = true;
          ask(channel);
        }
        return write.apply(this, args);
      },
  );
  patch(
    net.Socket.prototype,
    'push',
    (push) =>
      function (...args) {
        const channel = channelOf(this);
        if (channel) hear(channel);
        return push.apply(this, args);
      },
  );
}

export interface Waiting {
  readonly patient: boolean;
  /** The loop is known to await something in virtual time, and no tool's real body is running. */
  readonly onVirtualTime: boolean;
  readonly inToolBody: boolean;
}

export function usesRealIo(): boolean {
  return heardAtMs > -Infinity || asked.size > 0;
}

/** How much longer, in real time, virtual time must stand still. */
export function realWaitMs({ patient, onVirtualTime, inToolBody }: Waiting): number {
  if (!usesRealIo()) return 0;
  // A tool's body that is not done may have more of its answer to come, and a timeout that fired now would be false.
  const waits = patient || inToolBody ? WAITS_MS.patient : WAITS_MS.quick;
  const nowMs = realNowMs();
  // The rest of an answer may still be on its way.
  let untilMs = onVirtualTime ? 0 : heardAtMs + waits.trailing;
  for (const channel of asked) {
    const askedAtMs = channel.askedAtMs ?? 0;
    const longestMs = channel.mute && !patient ? waits.aside : waits.answer;
    if (nowMs - askedAtMs >= longestMs) {
      channel.mute = true;
      asked.delete(channel);
    } else untilMs = Math.max(untilMs, askedAtMs + (onVirtualTime ? waits.aside : longestMs));
  }
  return untilMs - nowMs;
}
