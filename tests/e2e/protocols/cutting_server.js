// An HTTP/2 server on port 9443, with upstream.py's routes for bodies that are cut or whole.
const fs = require('fs');
const http2 = require('http2');

const { NGHTTP2_NO_ERROR } = http2.constants;
const cert = fs.readFileSync(process.env.SSL_CERT_FILE);
const key = fs.readFileSync(`${process.env.SCRATCH}/key.pem`);

// Sends half a body, and waits for a round trip so that the cut cannot overtake it.
function cutWith(stream, cut) {
  stream.respond({ ':status': 200 });
  stream.write('half', () => stream.session.ping(cut));
}

const routes = {
  '/cut': (stream) => cutWith(stream, () => stream.destroy(new Error('cut'))),
  '/dropped': (stream) => cutWith(stream, () => stream.session.destroy(NGHTTP2_NO_ERROR)),
  '/short'(stream) {
    stream.respond({ ':status': 200, 'content-length': 8 });
    stream.end('half');
  },
  '/unframed'(stream) {
    stream.respond({ ':status': 200 });
    stream.end('to the end\n');
  },
};

const server = http2.createSecureServer({ cert, key });
server.on('stream', (stream, headers) => {
  stream.on('error', () => {});
  routes[headers[':path']](stream);
});
server.listen(9443, '0.0.0.0', () => console.log('ready'));
