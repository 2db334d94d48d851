// The same in a page, a frame and a worker. Each asks under an id of its own choosing.

/** @param {string} url */
function connect(url) {
  const socket = new WebSocket(`${url}?session=${crypto.randomUUID()}`, ["other", "chat"]);
  socket.binaryType = "arraybuffer";
  /** @type {unknown[]} */
  const heard = [];
  /** @type {Map<string, (answer: string) => void>} */
  const waiting = new Map();
  socket.onmessage = ({ data }) => {
    if (typeof data !== "string") return heard.push([...new Uint8Array(data)]);
    const { id, answer } = JSON.parse(data);
    return id ? waiting.get(id)?.(answer) : heard.push(answer);
  };
  socket.addEventListener("close", ({ code }) => heard.push(code === 1006 ? "failed" : "closed"));
  const opened = new Promise((resolve) => (socket.onopen = resolve));
  /** @param {string} question */
  const ask = async (question) => {
    await opened;
    const id = crypto.randomUUID();
    socket.send(JSON.stringify({ method: "ask", id, question }));
    return new Promise((resolve) => waiting.set(id, resolve));
  };
  return { socket, heard, ask };
}

Object.assign(globalThis, { connect });
