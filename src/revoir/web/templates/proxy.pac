// There is no fallback to DIRECT: a browser that is in the past must not go live unnoticed.
function FindProxyForURL(url, host) {
  if (/^(localhost|127(\.\d+){3}|\[?::1\]?)$/.test(host)) return "DIRECT";
  return "{{ kind }} {{ host }}:{{ port }}";
}
