import { Button, Checkbox, Text } from "@mantine/core";
import { automationLabels, type JobJson, type JobSpecJson } from "@muster/protocol";
import { Pause, Play, Repeat, RotateCw, Square } from "lucide-react";
import { useState } from "react";
import { Link, useLocation } from "wouter";
import { call } from "../api/http.ts";
import { useIdentity } from "../api/identity.ts";
import { ActionForm, DialogButton, useAction } from "../components/action-dialog.tsx";
import { Problem } from "../components/states.tsx";
import { counted } from "../components/text.tsx";
import { hrefOf } from "../components/url-state.ts";
import { isRepeatable } from "../run/draft.ts";
import { type PublishOnce, usePublishOnce } from "../run/publish-once.ts";

export function JobActions({ job, spec }: { job: JobJson; spec: JobSpecJson | undefined }) {
  const { mayRun } = useIdentity();
  const jobId = job.id;
  const steer = useAction(() => call(job.paused ? "ResumeJob" : "PauseJob", { jobId }));
  const publishOnce = usePublishOnce();
  // A play is run, and stopped, by Ansible.
  if (!mayRun || job.play) return null;
  const isSteerable = job.state === "JOB_STATE_RUNNING" && job.stopReason === "STOP_REASON_UNSPECIFIED";
  const again = hrefOf("/run", {
    from: jobId,
    function: job.function,
    target: (spec?.target.length ?? 0) < 4000 ? spec?.target : "",
  });
  return (
    <>
      <Problem error={steer.error} />
      {isSteerable && job.policy?.rollout && (
        <Button
          variant="default"
          loading={steer.isPending}
          onClick={() => steer.mutate()}
          leftSection={job.paused ? <Play size={15} /> : <Pause size={15} />}
        >
          {job.paused ? "Resume" : "Pause"}
        </Button>
      )}
      {job.state === "JOB_STATE_RUNNING" && (
        <DialogButton label="Cancel" title="Cancel this job?" leftSection={<Square size={13} />}>
          {(close) => (
            <ActionForm verb="Cancel the job" isDangerous act={() => call("CancelJob", { jobId })} close={close}>
              <Text size="sm">Runs that have not started never will. Those under way are stopped where they are.</Text>
            </ActionForm>
          )}
        </DialogButton>
      )}
      {job.state === "JOB_STATE_FAILED" && !job.withheld && !job.labels[automationLabels.execution] && (
        <DialogButton
          label="Retry the failed"
          title="Retry where it did not succeed"
          leftSection={<RotateCw size={15} />}
        >
          {(close) => <Retry job={job} publishOnce={publishOnce} close={close} />}
        </DialogButton>
      )}
      {spec && isRepeatable(spec) && (
        <Button component={Link} href={again} variant="default" leftSection={<Repeat size={15} />}>
          Run again
        </Button>
      )}
    </>
  );
}

function Retry({
  job: { id: jobId, counts },
  publishOnce,
  close,
}: {
  job: JobJson;
  publishOnce: PublishOnce;
  close: () => void;
}) {
  const [, navigate] = useLocation();
  const [includeLost, setIncludeLost] = useState(false);
  const { total = 0, succeeded = 0, lost = 0 } = counts ?? {};
  const count = total - succeeded - (includeLost ? 0 : lost);
  const request = { jobId, includeLost };
  const retry = async () =>
    navigate(
      `/jobs/${await publishOnce(request, async (requestId) => (await call("RetryJob", { ...request, requestId })).jobId)}`,
    );
  return (
    <ActionForm verb={`Retry on ${counted(count, "member")}`} isReady={count > 0} act={retry} close={close}>
      <Text size="sm">This publishes the same call as a new job, for the members on which it did not succeed.</Text>
      {lost > 0 && (
        <Checkbox
          label={`Include ${counted(lost, "lost run")}, which may then happen twice`}
          checked={includeLost}
          onChange={({ target }) => setIncludeLost(target.checked)}
        />
      )}
    </ActionForm>
  );
}
