import type { CharacterTest, Folding } from "../characters.ts";
import type { Meter } from "../meter.ts";

/** Tests a position between two characters. */
export type PositionTest = (text: string, index: number, meter: Meter) => boolean;

/** A parsed regular expression. Flags are already applied to the nodes that they govern. */
export type Tree =
  | { readonly kind: "character"; readonly test: CharacterTest }
  | { readonly kind: "anchor"; readonly test: PositionTest }
  | { readonly kind: "sequence"; readonly items: readonly Tree[] }
  | { readonly kind: "choice"; readonly items: readonly Tree[] }
  | { readonly kind: "capture"; readonly group: number; readonly width: Width; readonly body: Tree }
  | { readonly kind: "reference"; readonly group: number; readonly folding: Folding; readonly width: Width }
  | { readonly kind: "condition"; readonly group: number; readonly yes: Tree; readonly no: Tree }
  | { readonly kind: "repeat"; readonly min: number; readonly max: number; readonly lazy: boolean; readonly body: Tree }
  | { readonly kind: "atomic"; readonly body: Tree }
  | { readonly kind: "look"; readonly back: number; readonly negated: boolean; readonly body: Tree };

/** How many characters a tree matches, or undefined if that varies. */
export type Width = number | undefined;

export function widthOf(tree: Tree): Width {
  switch (tree.kind) {
    case "character":
      return 1;
    case "anchor":
    case "look":
      return 0;
    case "capture":
    case "reference":
      return tree.width;
    case "atomic":
      return widthOf(tree.body);
    case "choice":
      return commonWidth(tree.items);
    case "condition":
      return commonWidth([tree.yes, tree.no]);
    case "sequence":
      return tree.items.reduce<Width>((sum, item) => {
        const width = sum === undefined ? undefined : widthOf(item);
        return width === undefined ? undefined : (sum ?? 0) + width;
      }, 0);
    case "repeat": {
      const width = tree.max === 0 ? 0 : widthOf(tree.body);
      if (width === 0) return 0;
      return width === undefined || tree.min !== tree.max ? undefined : width * tree.min;
    }
  }
}

function commonWidth(trees: readonly Tree[]): Width {
  const widths = trees.map(widthOf);
  return widths.every((width) => width === widths[0]) ? widths[0] : undefined;
}
