// Uploads a file with tus-js-client: node tus-upload.js ENDPOINT FILE.
// It prints each request. After the second part, it waits for the end of its input.
const fs = require("node:fs");
const tus = require("tus-js-client");

const [endpoint, file] = process.argv.slice(2);
const inputEnded = new Promise((resolve) => process.stdin.on("end", resolve).resume());
let parts = 0;

new tus.Upload(fs.readFileSync(file), {
  endpoint,
  metadata: { filename: "sets/größe.bin" },
  headers: { Authorization: "Basic " + btoa("ada:secret") },
  chunkSize: 100000,
  retryDelays: Array(600).fill(50),
  async onBeforeRequest(request) {
    console.log(request.getMethod(), request.getHeader("Upload-Offset") ?? "-");
    if (request.getMethod() === "PATCH" && ++parts === 3) await inputEnded;
  },
  onError(error) {
    console.error(error.message);
    process.exit(1);
  },
}).start();
