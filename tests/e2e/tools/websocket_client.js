// websocket_client.js HOST PORT prints what it hears on one line.
const crypto = require('crypto');
const { on, once } = require('events');
const http = require('http');
const WebSocket = require('ws');

// ws reads no proxy variable, so this does what a proxy agent would.
async function throughProxy(target) {
  const request = http.request(process.env.https_proxy, { method: 'CONNECT', path: target });
  const [, socket] = await once(request.end(), 'connect');
  return { socket };
}

async function main(host, port) {
  const options = process.env.https_proxy ? await throughProxy(`${host}:${port}`) : {};
  const socket = new WebSocket(`wss://${host}:${port}/chat`, options);
  const messages = on(socket, 'message');
  const next = async () => (await messages.next()).value[0];
  const heard = [String(await next())];
  socket.send('hello');
  heard.push(String(await next()));
  const large = crypto.randomBytes(1 << 20);
  socket.send(large);
  heard.push(large.equals(await next()) ? 'intact' : 'changed');
  socket.close(4000);
  const [code] = await once(socket, 'close');
  console.log(...heard, code);
}

setTimeout(() => process.exit(2), 30000).unref();
main(...process.argv.slice(2));
