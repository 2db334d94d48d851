// With no listener for "fetch", every request goes to the proxy. The registration and its caches stay, and the
// site's own worker returns with the first update on the live web.
Reflect.get(self, "skipWaiting").call(self);
