import type { Debugger, Session } from 'node:inspector';
import { createRequire } from 'node:module';
import { clip } from '../../secrets/mask.js';
import { currentContext } from './context.js';
import { outerPlace } from './frames.js';

// A loop that catches an error and gives up leaves no sign of it. Only the debugger sees every throw.

let session: Session | undefined;

function notePause({ reason, data }: Debugger.PausedEventDataType): void {
  const { description, subtype } = (data ?? {}) as { description?: string; subtype?: string };
  const stage = currentContext()?.stage;
  if (!stage || stage.settled || subtype !== 'error' || !description) return;
  if (reason !== 'exception' && reason !== 'promiseRejection') return;
  const error = { stack: description };
  const id = stage.nextId();
  stage.scene.origins.set(id, error);
  stage.tell({
    type: 'thrown',
    id,
    text: clip(description.split(/\n\s+at /, 1)[0] as string, 200).replace(/\s+/g, ' '),
    place: outerPlace(error),
  });
}

/** Runs `action`, and has the history record each error that is thrown meanwhile, caught or not. */
export async function recordingThrows<T>(action: () => Promise<T>): Promise<T> {
  if (!session) {
    const inspector = createRequire(import.meta.url)('node:inspector') as { Session: new () => Session };
    const connected = (session = new inspector.Session());
    connected.connect();
    connected.on('Debugger.paused', ({ params }) => {
      notePause(params);
      connected.post('Debugger.resume');
    });
  }
  session.post('Debugger.enable');
  session.post('Debugger.setPauseOnExceptions', { state: 'all' });
  try {
    return await action();
  } finally {
    session.post('Debugger.disable');
  }
}
