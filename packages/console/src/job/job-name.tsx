import type { JobJson } from "@muster/protocol";
import { plainLine } from "@muster/text";
import { Link } from "wouter";

/** The beginning of what a job runs. A shell's command stands alone. */
export function callTextOf({ function: name, preview, play, policy }: JobJson): string {
  if (policy?.sensitive) return `${name} (sensitive)`;
  return plainLine(name === "cmd.run" && preview ? preview : `${play ? "play" : name} ${preview}`.trim());
}

export function JobLink({ job, href = `/jobs/${job.id}` }: { job: JobJson; href?: string }) {
  return (
    <Link href={href} className="row-link job-link">
      {job.title && <span>{plainLine(job.title)} </span>}
      <span className={job.title ? "mono dimmed" : "mono"}>{callTextOf(job)}</span>
    </Link>
  );
}
