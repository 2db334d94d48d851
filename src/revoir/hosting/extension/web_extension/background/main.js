// The extension only listens and carries. What becomes a visit, a state or a gap is decided by the host, in Python.

import { connect } from "./link.js";
import "./copies.js";
import "./debugger.js";
import "./downloads.js";
import "./frames.js";
import "./front.js";
import "./omnibox.js";
import "./pages.js";
import "./panel.js";
import "./reports.js";
import "./requests.js";
import "./tabs.js";

connect();
