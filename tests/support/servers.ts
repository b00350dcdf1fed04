import { createServer } from 'node:http';
import { onTestFinished } from 'vitest';

/** An HTTP server on loopback for the length of the test. It counts its connections. */
export async function loopbackServer(handle, finished = onTestFinished) {
  const server = createServer(handle);
  const seen = { connections: 0, port: 0 };
  server.on('connection', () => seen.connections++);
  await new Promise((resolve) => server.listen(0, '127.0.0.1', resolve));
  finished(() => void server.close().closeAllConnections());
  seen.port = server.address().port;
  return seen;
}
