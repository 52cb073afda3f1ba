// npm's `prepare` hook: builds dist/ for a tarball or an install from git, installing first if npm has not.
import { setUp } from "./lib/set-up.js";

await setUp();
