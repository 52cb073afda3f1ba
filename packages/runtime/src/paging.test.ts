import { expect, test } from "vitest";
import { pageOf } from "./paging.ts";

const itself = (item: string) => item;

test("goes on after the last key, even if that item has gone", () => {
  const first = pageOf(["a", "b", "c", "d"], { pageSize: 2, pageToken: "" }, itself);
  expect(first).toEqual({ page: ["a", "b"], nextPageToken: "b" });
  expect(pageOf(["c", "d"], { pageSize: 2, pageToken: "b" }, itself)).toEqual({ page: ["c", "d"], nextPageToken: "" });
});

test("ends a page early at large items, but never leaves it empty", () => {
  const page = pageOf(["a", "b"], { pageSize: 0, pageToken: "" }, itself, () => 2 ** 20);
  expect(page).toEqual({ page: ["a"], nextPageToken: "a" });
});
