// grpc_client.js HOST:PORT prints the outcome of each kind of call on one line.
const { once } = require('events');
const grpc = require('@grpc/grpc-js');

const Client = grpc.makeGenericClientConstructor(require('./grpc_service'), 'Echo');
const client = new Client(process.argv[2], grpc.credentials.createSsl());
const options = { deadline: Date.now() + 30000 };

const call = (name, text) => new Promise((resolve) => {
  client[name](text, options, (error, reply) => resolve(reply ?? `${error.code} ${error.details}`));
});

async function main() {
  const heard = [await call('shout', 'hello')];
  for (const when of ['early', 'late']) heard.push(await call('fail', when));
  // Each word waits for the answer to the last, which a proxy that buffers would never deliver.
  const stream = client.talk(options);
  for (const word of ['one', 'two']) {
    stream.write(word);
    heard.push(...await once(stream, 'data'));
  }
  stream.end();
  const [status] = await once(stream, 'status');
  console.log([...heard, status.code].join(', '));
  client.close();
}

main();
