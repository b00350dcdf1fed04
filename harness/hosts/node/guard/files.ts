import fs from 'node:fs';
import { patch, type AnyFunction } from '../real.js';
import { checkWrite, type BlockedError } from './rules.js';

/** For each writing call, the positions of the paths that it changes. */
const WRITTEN_PATHS: Readonly<Record<string, readonly number[]>> = {
  ...Object.fromEntries(
    'appendFile chmod chown lchmod lchown lutimes mkdir mkdtemp mkdtempDisposable rm rmdir truncate unlink utimes writeFile'
      .split(' ')
      .map((name) => [name, [0]]),
  ),
  copyFile: [1],
  cp: [1],
  symlink: [1],
  // A hard link would open the original to writes.
  link: [0, 1],
  rename: [0, 1],
};
/** These change a file even through a descriptor that was opened for reading. */
const DESCRIPTOR_CHANGES = ['chmod', 'chown', 'utimes'];

const { O_WRONLY, O_RDWR, O_CREAT, O_TRUNC, O_APPEND } = fs.constants;

function opensForWriting(flags: unknown): boolean {
  if (typeof flags === 'number') return (flags & (O_WRONLY | O_RDWR | O_CREAT | O_TRUNC | O_APPEND)) !== 0;
  return typeof flags === 'string' && /[wa+]/.test(flags);
}

/** Guards a call's callback, synchronous and promise forms, each failing in its own way. */
function guard(name: string, check: (args: unknown[]) => BlockedError | undefined): void {
  const forms: [object, string, (error: Error, args: unknown[]) => unknown][] = [
    [fs, name, (error, args) => process.nextTick(args.at(-1) as AnyFunction, error)],
    [fs.promises, name, (error) => Promise.reject(error)],
    [
      fs,
      `${name}Sync`,
      (error) => {
        throw error;
      },
    ],
  ];
  for (const [owner, key, refuse] of forms) {
    patch(
      owner,
      key,
      (original) =>
        function (...args) {
          const error = check(args);
          return error ? refuse(error, args) : original.apply(this, args);
        },
    );
  }
}

function guardDescriptors(): void {
  const paths = new Map<unknown, unknown>();
  patch(fs, 'openSync', (open) => (path, ...rest) => {
    const descriptor = open(path, ...rest);
    paths.set(descriptor, path);
    return descriptor;
  });
  patch(fs, 'open', (open) => (path, ...rest) => {
    const callback = rest.pop();
    return open(path, ...rest, (error: unknown, descriptor: number) => {
      paths.set(descriptor, path);
      callback(error, descriptor);
    });
  });
  patch(fs.promises, 'open', (open) => async (path, ...rest) => {
    const handle = await open(path, ...rest);
    paths.set(handle.fd, path);
    for (const name of DESCRIPTOR_CHANGES) {
      const change = handle[name].bind(handle);
      handle[name] = (...args: unknown[]) => {
        const error = checkWrite(name, path);
        return error ? Promise.reject(error) : change(...args);
      };
    }
    return handle;
  });
  for (const name of DESCRIPTOR_CHANGES)
    guard(`f${name}`, ([descriptor]) => checkWrite(`f${name}`, paths.get(descriptor)));
}

export function guardFiles(): void {
  for (const [name, positions] of Object.entries(WRITTEN_PATHS)) {
    guard(name, (args) => {
      // Making sure of a folder that exists writes nothing, and many modules do it as they load.
      if (name === 'mkdir' && fs.existsSync(args[0] as string)) return undefined;
      return positions.reduce<BlockedError | undefined>(
        (error, position) => error ?? checkWrite(name, args[position]),
        undefined,
      );
    });
  }
  guard('open', ([path, flags]) => (opensForWriting(flags) ? checkWrite('open', path) : undefined));
  guard('readFile', ([path, options]) =>
    opensForWriting((options as { flag?: unknown } | undefined)?.flag) ? checkWrite('open', path) : undefined,
  );
  guardDescriptors();
}
