import type { Mesh } from "@muster/client";
import axe from "axe-core";
import type { Browser, BrowserContextOptions, Locator, Page } from "playwright-core";
import { afterAll, beforeAll, expect, onTestFinished } from "vitest";
import { launchChromium } from "./browser.ts";

const timeout = 45_000;

/**
 * One browser for the tests of a file. The function that this returns opens a page in a profile of its own. The test
 * fails if that page throws, breaks its content security policy, or asks anything but loopback for anything.
 */
export function sharedBrowser(): (options?: BrowserContextOptions) => Promise<Page> {
  let browser: Browser;
  beforeAll(async () => {
    browser = await launchChromium();
  });
  afterAll(() => browser?.close());

  return async (options) => {
    const context = await browser.newContext({ reducedMotion: "reduce", ...options });
    const faults: string[] = [];
    context.setDefaultTimeout(timeout);
    context.on("weberror", (error) => faults.push(String(error.error().stack)));
    context.on("console", (message) => /Content Security Policy/i.test(message.text()) && faults.push(message.text()));
    context.on("request", (request) => new URL(request.url()).hostname === "127.0.0.1" || faults.push(request.url()));
    onTestFinished(async () => {
      await context.close();
      expect(faults).toEqual([]);
    });
    return context.newPage();
  };
}

/** Opens a view with a link that this client has made. */
export async function signIn(page: Page, client: Mesh, path = "/"): Promise<Page> {
  const { origin, hash } = new URL(await client.sessions.createLink());
  await page.goto(origin + path + hash);
  await page.locator(".shell").waitFor();
  return page;
}

/** Goes to a view as a link in the console would, which is quicker than loading the page. */
export async function goToView(page: Page, path: string): Promise<void> {
  await page.evaluate((to) => history.pushState(null, "", to), path);
}

export const button = (within: Page | Locator, name: string | RegExp): Locator =>
  within.getByRole("button", { name, exact: true });

export const eventually = (read: () => unknown) => expect.poll(read, { timeout });

/** What axe finds that is serious or critical. */
export async function accessibilityFaults(page: Page): Promise<string[]> {
  if (!(await page.evaluate("Boolean(window.axe)"))) await page.evaluate(axe.source);
  // Half-way through a fade, nothing has its contrast.
  await page.waitForFunction(() => document.getAnimations().every(({ playState }) => playState !== "running"));
  const { violations } = (await page.evaluate('axe.run({ resultTypes: ["violations"] })')) as axe.AxeResults;
  return violations
    .filter(({ impact }) => impact === "serious" || impact === "critical")
    .flatMap(({ id, nodes }) => nodes.map(({ html, failureSummary }) => `${id}: ${html} ${failureSummary}`));
}
