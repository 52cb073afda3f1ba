/**
 * Says what is wrong if this version of Node is too old.
 *
 * @param {string} version such as "20.11.1"
 * @param {string} range such as ">=20.19"
 * @returns {string | undefined}
 */
export function nodeVersionProblem(version, range) {
  const oldest = range.replace(">=", "");
  if (version.localeCompare(oldest, "en", { numeric: true }) >= 0) return undefined;
  return `muster needs Node ${oldest} or later, and this is Node ${version}: get a newer one from https://nodejs.org`;
}
