-- Pauses a rollout, or lets it go on.
--
-- input    job; paused
-- returns  { the job, ended }
-- refuses  NOT_FOUND; FAILED_PRECONDITION unless the job is a rollout that can still release runs
-- emits    paused, resumed

-- @include ./jobs.lua
-- @include ./runs.lua
-- @include ./rollout.lua

local job = load_job(input.job)
if not job then
  return no_such_job()
elseif not job.batch then
  return refuse('FAILED_PRECONDITION', 'the job ' .. job.id .. ' is not a rollout, so all its runs were released at once')
elseif job.finishedAt or job.stopped then
  return refuse('FAILED_PRECONDITION', 'the rollout ' .. job.id .. ' has ' .. (job.stopped and 'been stopped' or 'ended'))
end

if input.paused ~= (job.paused or false) then
  job.paused = input.paused or nil
  if job.batch > 0 then
    job.window, job.batch = job.batch, 0
  end
  record_change(job.paused and 'paused' or 'resumed', job)
  commit()
end
return { cjson.encode(job), ended }
