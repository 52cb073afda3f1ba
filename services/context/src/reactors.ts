import { quote } from "@muster/base";
import { checkName, invalid } from "@muster/protocol";
import { byKey, type Handlers } from "@muster/runtime";
import type { ReactorStore } from "./reactor-store.ts";

export function reactorHandlers(store: ReactorStore) {
  return {
    async HoldReactor(request, { address }) {
      checkName("the reactor's name", request.name);
      checkName("the holder", request.holder);
      return store.hold(request, address);
    },

    async SaveProgress(request) {
      checkName("the reactor's name", request.name);
      return { removedUids: await store.save(request) };
    },

    async ReadProgress({ name, key, pageToken }) {
      checkName("the reactor's name", name);
      if (!/^\d{0,18}$/.test(pageToken)) throw invalid(`${quote(pageToken)} is not a page token from this list`);
      const { entries, cursor } = await store.read(name, key, pageToken || "0");
      return { entries, nextPageToken: cursor === "0" ? "" : cursor };
    },

    async ListReactors() {
      return { reactors: (await store.list()).sort(byKey(({ name }) => name)) };
    },

    async RemoveReactor({ name }) {
      checkName("the reactor's name", name);
      return { removedUids: await store.remove(name) };
    },
  } satisfies Partial<Handlers<"ContextService">>;
}
