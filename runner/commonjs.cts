import type * as Api from './index.js' with { 'resolution-mode': 'import' };

// Node can require an ES module, but jest's own `require` cannot, so this asks for Node's.
const api: typeof Api = process.getBuiltinModule('node:module').createRequire(__filename)('./index.js');

export = api;
