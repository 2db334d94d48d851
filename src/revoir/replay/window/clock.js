// Shifts the clock of one document or worker by `offset` milliseconds. Running it again sets another offset.
(offset) => {
  const SET_OFFSET = Symbol.for("revoir.clock");
  if (Date[SET_OFFSET]) return Date[SET_OFFSET](offset);

  // A script added during a navigation may arrive after the page's own have run. So a top-level document's offset
  // comes with its response, in a cookie that is gone before the page can see it.
  let sent;
  if (globalThis.document && window === top && origin !== "null") {
    sent = document.cookie.match(/(?:^|; )revoir-clock=(-?\d+)/);
    if (sent) {
      offset = Number(sent[1]);
      document.cookie = "revoir-clock=; Path=/; Max-Age=0";
    }
  }

  const RealDate = Date;
  const realNow = Date.now;
  const now = () => realNow() + offset;
  // A proxy keeps the original's name, length and "[native code]".
  const wrap = (owner, name, apply) => { owner[name] = new Proxy(owner[name], { apply }); };
  const wrapGetter = (owner, name, apply) => {
    const get = new Proxy(Object.getOwnPropertyDescriptor(owner, name).get, { apply });
    Object.defineProperty(owner, name, { get });
  };
  const atNow = (format, self, [date]) => format.call(self, date === undefined ? now() : date);

  wrap(RealDate, "now", now);
  globalThis.Date = RealDate.prototype.constructor = new Proxy(RealDate, {
    apply: () => new RealDate(now()).toString(),
    construct: (target, values, kind) => Reflect.construct(target, values.length ? values : [now()], kind),
    get: (target, name) => (name === SET_OFFSET ? (next) => { if (!sent) offset = next; } : target[name]),
  });

  wrap(Intl.DateTimeFormat.prototype, "formatToParts", atNow);
  wrapGetter(Intl.DateTimeFormat.prototype, "format", (get, self) => new Proxy(get.call(self), { apply: atNow }));
  if (globalThis.Performance) wrapGetter(Performance.prototype, "timeOrigin", (get, self) => get.call(self) + offset);

  if (globalThis.Temporal) {
    const instant = () => Temporal.Instant.fromEpochMilliseconds(now());
    const zoned = (zone = Temporal.Now.timeZoneId()) => instant().toZonedDateTimeISO(zone);
    wrap(Temporal.Now, "instant", instant);
    wrap(Temporal.Now, "zonedDateTimeISO", (_, __, [zone]) => zoned(zone));
    for (const kind of ["DateTime", "Date", "Time"]) {
      wrap(Temporal.Now, `plain${kind}ISO`, (_, __, [zone]) => zoned(zone)[`toPlain${kind}`]());
    }
  }

  // The cookie jar keeps the real time, by which a cookie "for a week" would have expired already.
  if (globalThis.Document) {
    const set = new Proxy(Object.getOwnPropertyDescriptor(Document.prototype, "cookie").set, {
      apply: (original, self, [cookie]) =>
        original.call(self, String(cookie).replace(/(;\s*expires=)([^;]+)/i, (whole, name, date) => {
          const expires = RealDate.parse(date);
          return Number.isNaN(expires) ? whole : name + new RealDate(expires - offset).toUTCString();
        })),
    });
    Object.defineProperty(Document.prototype, "cookie", { set });
  }
}
