import vm = require('node:vm');

// Node can require an ES module. jest's `require` cannot, and jest also replaces `process` and
// `node:module`, so Node's own is fetched from outside its sandbox.
const realProcess: NodeJS.Process = vm.runInThisContext('process');

export = realProcess.getBuiltinModule('node:module').createRequire(__filename);
