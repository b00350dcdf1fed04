import dgram from 'node:dgram';
import dns from 'node:dns';
import net from 'node:net';
import { isObject, type Loose } from '../../../json.js';
import { watchSocket } from '../clock/real-io.js';
import { patch } from '../real.js';
import { allowsHost, blockHost } from './rules.js';

const DNS_QUERIES = /^(?:lookup|resolve|reverse)/;

/** `connect` and `listen` take options, or a port and a host, or a path. */
function endpoint(args: unknown[]): { host: string; port?: number } {
  const [first, second] = Array.isArray(args[0]) ? args[0] : args;
  const isPath = typeof first === 'string' && Number.isNaN(Number(first));
  const { path, host, port }: Loose = isObject(first)
    ? first
    : isPath
      ? { path: first }
      : { port: first, host: second };
  return path
    ? { host: String(path) }
    : { host: typeof host === 'string' && host ? host : 'localhost', port: Number(port) || 0 };
}

const label = ({ host, port }: ReturnType<typeof endpoint>): string => (port === undefined ? host : `${host}:${port}`);

function guardTcp(): void {
  patch(
    net.Socket.prototype,
    'connect',
    (connect) =>
      function (this: net.Socket, ...args) {
        const target = endpoint(args);
        if (allowsHost(target.host, target.port)) {
          const result = connect.apply(this, args);
          watchSocket(this);
          return result;
        }
        const error = blockHost('network', target.host, `connect to ${label(target)}`);
        // While connecting, writes wait instead of failing with an error of their own.
        Reflect.set(this, 'connecting', true);
        setImmediate(() => this.destroy(error));
        return this;
      },
  );
  patch(
    net.Server.prototype,
    'listen',
    (listen) =>
      function (this: net.Server, ...args) {
        const target = endpoint(args);
        if (allowsHost(target.host)) {
          this.on('connection', (socket) => socket.unref());
          return listen.apply(this, args).unref();
        }
        // Applications often listen as they load. They go on as if it had worked, with no socket open.
        blockHost('listen', target.host, `listen on ${label(target)}`);
        this.address = () => ({ address: '127.0.0.1', family: 'IPv4', port: target.port || 1 });
        if (typeof args.at(-1) === 'function') this.once('listening', args.at(-1));
        process.nextTick(() => this.emit('listening'));
        return this;
      },
  );
}

function guardUdp(): void {
  const connected = new WeakSet<dgram.Socket>();
  for (const name of ['send', 'connect', 'bind']) {
    patch(
      dgram.Socket.prototype,
      name,
      (original) =>
        function (this: dgram.Socket, ...args) {
          const named = (name === 'send' ? args.slice(1) : args).findLast(
            (arg) => typeof arg === 'string' && Number.isNaN(Number(arg)),
          );
          const host: string = named ?? args[0]?.address ?? 'localhost';
          const port = name === 'bind' ? undefined : args.findLast((arg) => typeof arg === 'number');
          // Sending binds by itself, to no address in particular.
          if (allowsHost(host, port) || (name !== 'connect' && named === undefined && connected.has(this))) {
            connected.add(this);
            this.unref();
            return original.apply(this, args);
          }
          const error = blockHost('network', host, `UDP ${name} ${label({ host, port })}`);
          const callback = name === 'bind' ? undefined : args.findLast((arg) => typeof arg === 'function');
          process.nextTick(() =>
            callback ? callback(error) : this.listenerCount('error') > 0 && this.emit('error', error),
          );
          return this;
        },
    );
  }
}

function guardDns(): void {
  for (const owner of [dns, dns.Resolver.prototype, dns.promises, dns.promises.Resolver.prototype]) {
    const usesPromises = owner === dns.promises || owner === dns.promises.Resolver.prototype;
    for (const name of Object.getOwnPropertyNames(owner).filter((key) => DNS_QUERIES.test(key))) {
      patch(
        owner,
        name,
        (query) =>
          function (host, ...rest) {
            // Looking up an address asks nobody.
            if ((name === 'lookup' && net.isIP(host)) || allowsHost(String(host)))
              return query.call(this, host, ...rest);
            const error = blockHost('dns', String(host), `DNS query for ${host}`);
            return usesPromises ? Promise.reject(error) : process.nextTick(rest.at(-1), error);
          },
      );
    }
  }
}

export function guardSockets(): void {
  guardTcp();
  guardUdp();
  guardDns();
}
