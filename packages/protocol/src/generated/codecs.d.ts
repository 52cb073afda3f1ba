export const muster: { readonly v1: Record<string, unknown> };
