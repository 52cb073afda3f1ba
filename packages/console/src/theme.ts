import { type CSSVariablesResolver, createTheme } from "@mantine/core";

const sans = '"Inter", system-ui, sans-serif';

export const theme = createTheme({
  fontFamily: sans,
  fontFamilyMonospace: '"JetBrains Mono", ui-monospace, monospace',
  headings: { fontFamily: sans, fontWeight: "620" },
  primaryColor: "brand",
  primaryShade: 6,
  defaultRadius: "md",
  cursorType: "pointer",
  respectReducedMotion: true,
  colors: {
    brand: [
      "#eef2ff",
      "#e0e7ff",
      "#c7d2fe",
      "#a5b4fc",
      "#9aa5fb",
      "#6366f1",
      "#4f46e5",
      "#4338ca",
      "#3730a3",
      "#312e81",
    ],
    dark: [
      "#e4e6eb",
      "#c2c6d0",
      "#a0a6b4",
      "#767d8e",
      "#343946",
      "#272b36",
      "#1c1f28",
      "#15171e",
      "#0f1116",
      "#0a0b0f",
    ],
  },
  components: {
    // Otherwise every list of suggestions is drawn, hidden, with its page.
    Combobox: { defaultProps: { keepMounted: false } },
    Modal: { defaultProps: { centered: true, closeButtonProps: { "aria-label": "Close" } } },
    Tooltip: { defaultProps: { withArrow: true, openDelay: 300, events: { hover: true, focus: true, touch: false } } },
    Pagination: {
      defaultProps: { size: "sm", getControlProps: (control: string) => ({ "aria-label": `${control} page` }) },
    },
  },
});

const filledRed = { "--mantine-color-red-filled": "#c92a2a", "--mantine-color-red-filled-hover": "#a61e1e" };

/** Where the library's own colours fall short of WCAG's contrast of 4.5. */
export const cssVariables: CSSVariablesResolver = () => ({
  variables: {},
  light: {
    "--mantine-color-dimmed": "#5b6272",
    "--mantine-color-placeholder": "#6f7686",
    "--mantine-color-error": "#c92a2a",
    "--mantine-color-text": "#171a21",
    ...filledRed,
  },
  dark: {
    "--mantine-color-placeholder": "#8c93a3",
    "--mantine-color-error": "#ff8787",
    ...filledRed,
  },
});
