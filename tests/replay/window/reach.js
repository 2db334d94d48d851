// Tries every way out, each to a listener of its own, and resolves when all have ended or had their time.
async (to) => {
  const ended = [fetch(`http://${to.fetch}/`, { mode: "no-cors" }).catch(() => {})];
  ended.push(new Promise((resolve) => { new WebSocket(`ws://${to.websocket}/`).onclose = resolve; }));
  ended.push(new WebSocketStream(`ws://${to.websocket_stream}/`).closed.catch(() => {})); // This one has no stand-in.
  navigator.sendBeacon(`http://${to.beacon}/`, "hello");
  document.head.append(Object.assign(document.createElement("link"), { rel: "preconnect", href: `http://${to.preconnect}` }));

  const urls = [`turn:${to.turn_udp}?transport=udp`, `turn:${to.turn_tcp}?transport=tcp`];
  const peer = (window.peer = new RTCPeerConnection({
    iceServers: [{ urls: `stun:${to.stun_udp}` }, { urls, username: "a", credential: "b" }],
  }));
  peer.createDataChannel("a");
  await peer.setLocalDescription();
  await Promise.race([Promise.all(ended), new Promise((resolve) => setTimeout(resolve, 1000))]);
}
