import { showMatches } from "./matches.js";

showMatches([window]);
