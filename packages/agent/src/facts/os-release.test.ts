import { expect, test } from "vitest";
import { describeOs } from "./os-release.ts";

test.each([
  ['NAME="Debian GNU/Linux"\nID=debian\nVERSION_ID="12"', "Debian", "Debian", "12"],
  ['NAME="Ubuntu"\nID=ubuntu\nID_LIKE=debian\nVERSION_ID="24.04"', "Ubuntu", "Debian", "24.04"],
  ['NAME="Rocky Linux"\nID="rocky"\nID_LIKE="rhel centos fedora"\nVERSION_ID="8.10"', "Rocky", "RedHat", "8.10"],
  ['NAME="Red Hat Enterprise Linux"\nID="rhel"\nVERSION_ID="9.4"', "RedHat", "RedHat", "9.4"],
  ["NAME='Alpine Linux'\nID=alpine\nVERSION_ID=3.20.1", "Alpine", "Alpine", "3.20.1"],
  ["", "Linux", "Linux", ""],
])("names the system of %j as Salt does", (text, os, os_family, osrelease) => {
  expect(describeOs(text)).toMatchObject({ os, os_family, osrelease });
});
