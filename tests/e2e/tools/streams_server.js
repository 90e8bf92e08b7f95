// WebSocket on port 8443 and gRPC on 9443. Both answer a text with its upper case.
const fs = require('fs');
const https = require('https');
const grpc = require('@grpc/grpc-js');
const { WebSocketServer } = require('ws');

const cert = fs.readFileSync(`${process.env.SCRATCH}/leaf.pem`);
const key = fs.readFileSync(`${process.env.SCRATCH}/key.pem`);

const web = https.createServer({ cert, key });
new WebSocketServer({ server: web, perMessageDeflate: true }).on('connection', (socket) => {
  socket.send('welcome');
  socket.on('message', (data, binary) => socket.send(binary ? data : String(data).toUpperCase()));
});

const rpc = new grpc.Server();
rpc.addService(require('./grpc_service'), {
  shout: (call, reply) => reply(null, call.request.toUpperCase()),
  fail(call, reply) {
    // Once headers have gone, the status has to travel in trailers.
    if (call.request === 'late') call.sendMetadata(new grpc.Metadata());
    reply({ code: grpc.status.NOT_FOUND, details: `failed ${call.request}` });
  },
  talk(call) {
    call.on('data', (text) => call.write(text.toUpperCase()));
    call.on('end', () => call.end());
  },
});

const keys = grpc.ServerCredentials.createSsl(null, [{ cert_chain: cert, private_key: key }]);
web.listen(8443, '0.0.0.0', () => rpc.bindAsync('0.0.0.0:9443', keys, () => console.log('ready')));
