// node talk.js TOKEN says a word on a WebSocket, prints the answer, and stays until it is cut off.
const WebSocket = require("ws");

const socket = new WebSocket("ws://127.0.0.1:7481/talk", {
  headers: { "Paddock-Port-Token": process.argv[2] },
});
socket.on("open", () => socket.send("hello"));
socket.on("message", (message) => console.log(`${message}`));
socket.on("close", () => console.log("closed"));
