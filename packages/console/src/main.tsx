import "@mantine/core/styles.css";
import "@xterm/xterm/css/xterm.css";
import "./styles/base.css";
import "./styles/frame.css";
import "./styles/layout.css";
import "./styles/panels.css";
import "./styles/badges.css";
import "./styles/tables.css";
import "./styles/job.css";
import "./styles/automation.css";
import "./styles/terminal.css";
import { MantineProvider } from "@mantine/core";
import { QueryClientProvider } from "@tanstack/react-query";
import { setNonce } from "get-nonce";
import { createRoot } from "react-dom/client";
import { queryClient } from "./api/query-client.ts";
import { App } from "./app.tsx";
import { metaContent } from "./meta.ts";
import { cssVariables, theme } from "./theme.ts";

const nonce = metaContent("style-nonce");
// For the style element with which a dialog stops the page from scrolling.
setNonce(nonce);

createRoot(document.getElementById("root") as HTMLElement).render(
  <MantineProvider
    theme={theme}
    cssVariablesResolver={cssVariables}
    defaultColorScheme="auto"
    getStyleNonce={() => nonce}
  >
    <QueryClientProvider client={queryClient}>
      <App />
    </QueryClientProvider>
  </MantineProvider>,
);
