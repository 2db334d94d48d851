// The page that opened this window may be a live one, which could read whatever its own origin shows here.
if (!window.opener) {
  document.body.hidden = true;
  location.replace(document.links[0].href + location.hash);
  // A download leaves this page in place.
  setTimeout(() => (document.body.hidden = false), 2000);
}
