import { messageOf } from "@muster/base";
import type { FunctionInfoJson, GetJobResponseJson } from "@muster/protocol";
import { useRpc } from "../api/queries.ts";
import { Page } from "../components/page.tsx";
import { Caution, Loaded, Problem } from "../components/states.tsx";
import { useParam } from "../components/url-state.ts";
import { blankDraft, type Draft, fromSpec, isRepeatable } from "./draft.ts";
import { RunForm } from "./run-form.tsx";

/** The URL holds the target, the function, or the job to run again. It never holds arguments, which may be secret. */
export function RunPage() {
  const [earlier] = useParam("from");
  return (
    <Page title="Run" summary="Nothing runs until you have confirmed the members.">
      {earlier ? <Again key={earlier} jobId={earlier} /> : <RunForm initial={blankDraft} />}
    </Page>
  );
}

function Again({ jobId }: { jobId: string }) {
  const stored = useRpc("GetJob", { jobId });
  const name = stored.data?.job?.function;
  const described = useRpc("GetFunction", { name }, { enabled: name !== undefined });
  return (
    <Loaded query={stored}>
      {(job) => (
        <Loaded query={described}>
          {(found) => found.function && <Prefilled stored={job} signature={found.function} />}
        </Loaded>
      )}
    </Loaded>
  );
}

function Prefilled({
  stored: { spec, withheldArguments },
  signature,
}: {
  stored: GetJobResponseJson;
  signature: FunctionInfoJson;
}) {
  let draft: Draft;
  try {
    if (spec === undefined || !isRepeatable(spec))
      throw new Error("this job came with files, so run it from the command");
    draft = fromSpec(spec, signature);
  } catch (error) {
    return <Problem error={messageOf(error)} />;
  }
  const withheld = withheldArguments.includes("*") ? "its arguments and variables" : withheldArguments.join(", ");
  return (
    <>
      {withheld && <Caution>The mesh does not give back {withheld}. Fill in what the job needs.</Caution>}
      <RunForm initial={draft} />
    </>
  );
}
