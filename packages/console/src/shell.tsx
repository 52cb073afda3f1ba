import {
  ActionIcon,
  Burger,
  Drawer,
  Group,
  Loader,
  NavLink,
  Text,
  Tooltip,
  useComputedColorScheme,
  useMantineColorScheme,
} from "@mantine/core";
import { useDisclosure } from "@mantine/hooks";
import { LogOut, Moon, Sun } from "lucide-react";
import type { ReactNode } from "react";
import { Link, useLocation } from "wouter";
import { useIdentity, useSignOut } from "./api/identity.ts";
import { useOutage } from "./api/outage.ts";
import { Brand } from "./components/brand.tsx";
import { Problem } from "./components/states.tsx";
import { wordOf } from "./components/text.tsx";
import { isOffered, sectionGroups } from "./routes.tsx";

/** The frame around every view. On a narrow screen the navigation is a drawer. */
export function Shell({ children }: { children: ReactNode }) {
  const [isOpen, { open, close }] = useDisclosure();
  return (
    <div className="shell">
      <a className="skip-link" href="#content">
        Skip to the content
      </a>
      <header className="top-bar">
        <Burger opened={isOpen} onClick={open} size="sm" aria-label="Open the navigation" />
        <Brand />
      </header>
      <Drawer opened={isOpen} onClose={close} size={260} title={<Brand />} closeButtonProps={{ "aria-label": "Close" }}>
        <Navigation onChoice={close} />
      </Drawer>
      <aside className="sidebar">
        <Brand />
        <Navigation />
      </aside>
      <main id="content" tabIndex={-1}>
        {children}
      </main>
      <OutageNotice />
    </div>
  );
}

function Navigation({ onChoice }: { onChoice?: () => void }) {
  const identity = useIdentity();
  const [location] = useLocation();
  const current = location.replace(/^\/members\/.*/, "/fleet");
  const groups = sectionGroups
    .map((sections) => sections.filter((section) => isOffered(section, identity)))
    .filter((sections) => sections.length > 0);
  return (
    <>
      <nav aria-label="Main">
        {groups.flatMap((sections, group) =>
          sections.map(({ path, label, icon: Icon }, i) => (
            <NavLink
              key={path}
              component={Link}
              href={path}
              label={label}
              mt={group > 0 && i === 0 ? "sm" : undefined}
              leftSection={<Icon size={17} />}
              aria-current={`${current}/`.startsWith(`${path}/`) ? "page" : undefined}
              onClick={onChoice}
            />
          )),
        )}
      </nav>
      <Account />
    </>
  );
}

function Account() {
  const { name, role, scope } = useIdentity().token;
  const { setColorScheme } = useMantineColorScheme({ keepTransitions: true });
  const other = useComputedColorScheme("light", { getInitialValueInEffect: false }) === "light" ? "dark" : "light";
  const signOut = useSignOut();
  return (
    <div className="account">
      <Problem error={signOut.error} />
      <Group gap={2} wrap="nowrap">
        <div className="grow">
          <Text size="sm" fw={560} truncate title={name}>
            {name}
          </Text>
          <Text size="xs" c="dimmed">
            {wordOf(role)}
            {scope && ", with a scope"}
          </Text>
        </div>
        <Tooltip label={`Use the ${other} theme`}>
          <ActionIcon
            variant="subtle"
            color="gray"
            aria-label={`Use the ${other} theme`}
            onClick={() => setColorScheme(other)}
          >
            {other === "dark" ? <Moon size={16} /> : <Sun size={16} />}
          </ActionIcon>
        </Tooltip>
        <Tooltip label="Sign out">
          <ActionIcon variant="subtle" color="gray" aria-label="Sign out" onClick={() => signOut.mutate()}>
            <LogOut size={16} />
          </ActionIcon>
        </Tooltip>
      </Group>
    </div>
  );
}

function OutageNotice() {
  return (
    <div role="status">
      {useOutage() && (
        <div className="outage">
          <Loader size={14} color="white" /> Reconnecting to the mesh. What you see may be out of date.
        </div>
      )}
    </div>
  );
}
