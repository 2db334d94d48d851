// A browser keeps the fragment of /web/MOMENT/URL to itself, but a route names a page of its own.
if (location.pathname.startsWith("/web/") && /^#(!|[^=]*\/)/.test(location.hash) && !/^#(\/|!|!\/)$/.test(location.hash)) {
  location.replace(location.href.replace("#", "%23"));
}
