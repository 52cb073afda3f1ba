import { sleep } from "@muster/base";
import type { Mesh } from "@muster/client";
import type { Browser, BrowserContextOptions, Page } from "playwright-core";

/** Opens pages that are signed in, each in a profile of its own, so that none finds anything in a cache. */
export class Pages {
  readonly #browser: Browser;
  readonly #options: BrowserContextOptions;

  private constructor(browser: Browser, options: BrowserContextOptions) {
    this.#browser = browser;
    this.#options = options;
  }

  static async signIn(browser: Browser, client: Mesh): Promise<Pages> {
    const link = await client.sessions.createLink();
    const page = await browser.newPage();
    await page.goto(link);
    await page.locator(".shell").waitFor();
    const storageState = await page.context().storageState();
    await page.close();
    return new Pages(browser, { storageState, baseURL: new URL(link).origin, viewport: { width: 1440, height: 900 } });
  }

  async with<Result>(use: (page: Page) => Promise<Result>): Promise<Result> {
    const page = await this.#browser.newPage(this.#options);
    page.setDefaultTimeout(120_000);
    await page.addInitScript(`
      window.longestTaskMs = 0;
      new PerformanceObserver((list) => {
        for (const { duration } of list.getEntries()) longestTaskMs = Math.max(longestTaskMs, duration);
      }).observe({ type: "longtask" });`);
    // A user's browser is open already. Chromium goes on working at a new window for about a second.
    await sleep(1500);
    return use(page).finally(() => page.close());
  }
}

/**
 * Waits until a condition on the page holds and that frame has been drawn. Returns when that was, by the page's clock:
 * since the navigation began, and as a date.
 */
export function shown(page: Page, condition: string): Promise<{ sinceLoadMs: number; at: number }> {
  // Playwright's own waiting would call eval, which the page's policy forbids.
  return page.evaluate(`new Promise((resolve, reject) => {
    const deadline = performance.now() + 120000;
    (function look() {
      if (${condition}) setTimeout(() => resolve({ sinceLoadMs: performance.now(), at: Date.now() }));
      else if (performance.now() > deadline) reject(new Error("never shown: " + ${JSON.stringify(condition)}));
      else requestAnimationFrame(look);
    })();
  })`);
}

/** A condition: some element of the selector has the text. */
export function has(selector: string, text: string): string {
  return `[...document.querySelectorAll(${JSON.stringify(selector)})].some((e) => e.textContent.includes(${JSON.stringify(text)}))`;
}

/** Since the last call. A browser reports only tasks of 50 ms or more, so 0 means that there was none. */
export function takeLongestTaskMs(page: Page): Promise<number> {
  return page.evaluate("[Math.round(longestTaskMs), (longestTaskMs = 0)][0]");
}
