/** This release. A test holds it equal to the version in package.json. */
export const version = "0.2.0";
