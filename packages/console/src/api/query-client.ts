import { QueryClient } from "@tanstack/react-query";
import { isTransient } from "./http.ts";

export const queryClient = new QueryClient({
  defaultOptions: {
    queries: {
      // A view waits for as long as the mesh is away, and comes back by itself.
      retry: (_count, error) => isTransient(error),
      retryDelay: (count) => Math.min(2000, 250 * 2 ** count),
      // The browser's own idea of being offline is wrong for a mesh on this machine.
      networkMode: "always",
      gcTime: 10_000,
    },
    mutations: { networkMode: "always", gcTime: 0 },
  },
});
