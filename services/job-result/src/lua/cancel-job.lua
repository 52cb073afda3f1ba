-- Skips the runs that have not left, and orders the others stopped. An agent that is away gets the
-- order when it returns, which is why a finished job with lost runs can be cancelled too.
--
-- input    job
-- returns  { the job, ended }
-- refuses  NOT_FOUND; FAILED_PRECONDITION for a play
-- emits    stopped

-- @include ./jobs.lua
-- @include ./runs.lua
-- @include ./rollout.lua

local job = load_job(input.job)
if not job then
  return no_such_job()
elseif job.play then
  return refuse('FAILED_PRECONDITION', 'the job ' .. job.id .. ' is the record of a play: stop Ansible where it runs')
end

if not job.finishedAt or job.counts.lost > 0 then
  job.cancelled = true
  stop(job, 'cancelled')
  each_run(job, function(uid, run)
    local link = (IS_OPEN[run.status] or run.status == 'lost') and live_link(run.gateway or uid)
    if link then
      order(job, 'cancel', uid, run, link)
    end
  end)
  commit()
end
return { cjson.encode(job), ended }
