-- Changes a job's labels and annotations.
--
-- input    job; edits and limits, as for `edit`
-- returns  1 if the job changed, else 0
-- refuses  NOT_FOUND; INVALID_ARGUMENT if the job would pass a limit
-- emits    labelled

-- @include @muster/runtime/lua/edit.lua
-- @include ./jobs.lua
-- @include ./indexes.lua

local job = load_job(input.job)
if not job then
  return no_such_job()
end
local before = cjson.decode(cjson.encode(job))
local differs, problem = edit(job, input.edits, input.limits)
if problem then
  return refuse('INVALID_ARGUMENT', 'the job ' .. problem)
elseif differs then
  index_labels(before, false)
  index_labels(job, true)
  record_change('labelled', job)
  write_json(key('job', job.id), 'job', job)
end
return differs and 1 or 0
