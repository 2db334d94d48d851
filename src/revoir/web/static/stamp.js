// Every request of this page's scripts says whose page it is, so that none acts as a user who signed in later.

export const STAMP = { "X-Revoir-Stamp": document.documentElement.dataset.stamp ?? "" };

const unstampedFetch = window.fetch;

window.fetch = (resource, options) => {
  const request = new Request(resource, options);
  for (const [name, value] of Object.entries(STAMP)) request.headers.set(name, value);
  return unstampedFetch(request);
};
