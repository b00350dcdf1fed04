const PREFIX = 'signed';
/** A real signature, which a loop may have in a stored example, is at least this long. */
const REAL_LENGTH = 80;

/** It has its content twice, so that any change to it shows without a record of those that were issued. */
export function signatureFor(content: string): string {
  return btoa(`${PREFIX}${content}/${content}`);
}

/** What was signed; undefined for a signature that loopcheck did not issue. */
export function signedContent(signature: string): string | undefined {
  const content = Buffer.from(signature, 'base64').toString('latin1', PREFIX.length).split('/', 1)[0] as string;
  return /^[\w-]+$/.test(content) && signatureFor(content) === signature ? content : undefined;
}

/** Whether no provider can have issued it: it is made up, or is one of loopcheck's that has been changed. */
export function isForged(signature: string): boolean {
  const mayBeReal =
    signature.length >= REAL_LENGTH && /^[\w+/=-]+$/.test(signature) && !signature.startsWith(btoa(PREFIX));
  return !mayBeReal && signedContent(signature) === undefined;
}
