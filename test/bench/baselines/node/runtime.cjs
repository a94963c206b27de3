// The least that a Lambda runtime does. AWS's own does more, so this flatters the baseline.
const http = require("node:http");
const { handler } = require("./handlers.cjs");

const [host, port] = process.env.AWS_LAMBDA_RUNTIME_API.split(":");
const agent = new http.Agent({ keepAlive: true });

const call = (method, path, body) => new Promise((resolve, reject) => {
  http.request({ host, port, agent, method, path: "/2018-06-01/runtime/invocation/" + path }, (response) => {
    const chunks = [];
    response.on("data", (chunk) => chunks.push(chunk)).on("end", () => resolve([response.headers, Buffer.concat(chunks)]));
  }).on("error", reject).end(body);
});

(async () => {
  for (;;) {
    const [headers, event] = await call("GET", "next");
    await call("POST", headers["lambda-runtime-aws-request-id"] + "/response", JSON.stringify(await handler(JSON.parse(event))));
  }
})();
