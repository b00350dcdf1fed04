import { AsyncResource, createHook, type HookCallbacks } from 'node:async_hooks';
import { patch } from '../real.js';

// Work in Node's thread pool shows in no list of active resources, but each piece of it begins as an async resource.

/** These are done by the main thread alone. Any other kind may be work that is still going on elsewhere. */
const ON_THIS_THREAD = new Set(['PROMISE', 'TickObject', 'Immediate', 'Microtask', 'Timeout']);

let hasBegun = false;
/** A compression stream is one resource, and may start more work at any time. */
let mayBeginUnseen = false;

export function watchForRealWork(): void {
  const init = (_id: number, type: string, _trigger: number, resource: object): void => {
    if (type === 'PROMISE' || ON_THIS_THREAD.has(type) || resource instanceof AsyncResource) return;
    hasBegun = true;
    mayBeginUnseen ||= type === 'ZLIB';
  };
  // Where Node knows `trackPromises`, it spares each promise a call to the hook.
  createHook({ init, trackPromises: false } as HookCallbacks).enable();
  // V8 compiles on threads of its own.
  const webAssembly = Reflect.get(globalThis, 'WebAssembly') as object;
  for (const name of ['compile', 'compileStreaming', 'instantiate', 'instantiateStreaming']) {
    patch(webAssembly, name, (compile) => (...args) => {
      hasBegun = true;
      return compile.apply(webAssembly, args);
    });
  }
}

export function mayHaveRealWork(): boolean {
  return hasBegun || mayBeginUnseen;
}

/** Node has found its event loop empty. */
export function noteRealWorkDone(): void {
  hasBegun = false;
}
