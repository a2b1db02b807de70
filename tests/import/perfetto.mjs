// Loads a trace into Perfetto's engine, and prints the one text value of each query on a line.
//
// Usage: node perfetto.mjs ENGINE_FOLDER TRACE [SQL...]
// The folder has engine_bundle.js and its WebAssembly. The engine speaks protocol buffers.

import { readFileSync } from "node:fs";
import { join } from "node:path";
import process from "node:process";
import { Buffer } from "node:buffer";
import { setTimeout as sleep } from "node:timers/promises";
import { runInThisContext } from "node:vm";

const [folder, trace, ...queries] = process.argv.slice(2);
const [APPEND, FINALIZE, QUERY] = [1, 2, 3];

function varint(number) {
  return number < 128 ? [number] : [(number & 127) | 128, ...varint(number >>> 7)];
}

function field(number, bytes) {
  return Buffer.concat([Buffer.from([...varint(number * 8 + 2), ...varint(bytes.length)]), bytes]);
}

/** The bytes of the last field with this number. */
function find(bytes, wanted) {
  let [at, found] = [0, undefined];
  const next = () => (bytes[at] < 128 ? bytes[at++] : (bytes[at++] & 127) + 128 * next());
  while (at < bytes.length) {
    const [tag, value] = [next(), next()];
    if (tag % 8 === 2) {
      found = tag >> 3 === wanted ? bytes.subarray(at, at + value) : found;
      at += value;
    }
  }
  return found;
}

// The bundle expects to be a web worker.
globalThis.self = globalThis;
globalThis.location = { href: "file:///" };
globalThis.WorkerGlobalScope = class {};
globalThis.XMLHttpRequest = class {
  status = 200;
  open(_method, name) {
    this.response = readFileSync(join(folder, name));
  }
  send() {}
};
const bundle = readFileSync(join(folder, "engine_bundle.js"), "utf8");
runInThisContext(`(process => {${bundle}\n})`)(undefined);
await sleep(0);

let replies = [];
const port = { postMessage: (bytes) => replies.push(Buffer.from(bytes)) };
globalThis.onmessage({ data: port });

function call(method, argument = Buffer.alloc(0)) {
  replies = [];
  port.onmessage({ data: field(1, Buffer.concat([Buffer.from([16, method]), argument])) });
  return find(Buffer.concat(replies), 1);
}

function check(error) {
  if (error?.length) {
    throw new Error(error.toString());
  }
}

const [bytes, began] = [readFileSync(trace), Date.now()];
for (let at = 0; at < bytes.length; at += 16 << 20) {
  check(find(find(call(APPEND, field(101, bytes.subarray(at, at + (16 << 20)))), 201), 2));
}
call(FINALIZE);
if (queries.length === 0) {
  process.stdout.write(`${(Date.now() - began) / 1000}\n`);
}
for (const sql of queries) {
  const result = find(call(QUERY, field(103, field(1, Buffer.from(sql)))), 203);
  check(find(result, 2));
  process.stdout.write(`${find(find(result, 3), 5)?.subarray(0, -1) ?? ""}\n`);
}
