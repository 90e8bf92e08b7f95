// A gRPC service whose messages are plain text, so that it needs no .proto file.
const method = (name, streams) => ({
  path: `/test.Echo/${name}`,
  requestStream: streams,
  responseStream: streams,
  requestSerialize: Buffer.from,
  requestDeserialize: String,
  responseSerialize: Buffer.from,
  responseDeserialize: String,
});

module.exports = {
  shout: method('Shout', false),
  fail: method('Fail', false),
  talk: method('Talk', true),
};
