/**
 * Tests that need root, such as those that mount a small disk, run in CI or when asked for. Without root they then
 * fail.
 */
export const rootTestsWanted = Boolean(process.env.CI || process.env.TEST_AS_ROOT);

export const rootTestsNote = "Left out: the tests that need root. To run them too: sudo TEST_AS_ROOT=1 npm test";
