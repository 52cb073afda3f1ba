import { debianImage } from "./image.ts";

/** No test spends its time limit on debootstrap. */
export async function setup(): Promise<void> {
  await debianImage();
}
