-- Adds tasks to the record of a play, and gives its hosts their results when it ends. Safe to repeat.
--
-- input    job; owner: the uid of the caller's token; offset; tasks: { member, name, action, outcome, message }...;
--          ending: "finished", "interrupted" or nothing; limits: { tasks, bytes }
-- blobs    the tasks' messages
-- refuses  NOT_FOUND; PERMISSION_DENIED unless the job is a play of this token; INVALID_ARGUMENT for an unknown member
-- emits    finished, revised

-- @include ./jobs.lua
-- @include ./runs.lua
-- @include ./rollout.lua
-- @include ./indexes.lua
-- @include ./plays.lua

local job = load_job(input.job)
if not job then
  return no_such_job()
elseif not job.play or job.owner ~= input.owner then
  return refuse('PERMISSION_DENIED', 'the job ' .. job.id .. ' is not a play that this token began')
elseif job.ended then
  return
end
for _, task in ipairs(input.tasks) do
  task.uid = uid_in(job, task.member)
  if not task.uid then
    return refuse('INVALID_ARGUMENT', task.member .. ' is not one of the members of the play ' .. job.id)
  end
end

-- A host's verdict is kept even when there is no room for the task itself.
local function add_task(task)
  local run = load_run(job, task.uid)
  run.hasTasks = true
  run.changed = run.changed or task.outcome == 'changed' or nil
  if task.outcome == 'failed' or task.outcome == 'unreachable' then
    run.verdict, job.hasFailedTask = run.verdict or task.outcome, true
  end
  if redis_is_full or job.tasks > input.limits.tasks or job.keptBytes > input.limits.bytes then
    run.cut = true
  else
    local payload = task.message and add_payload(job, blob(task.message))
    job.keptBytes = job.keptBytes + (payload and 0 or EVENT_BYTES)
    emit(job, {
      type = 'task', agent = run.id, uid = task.uid,
      name = task.name, action = task.action, outcome = task.outcome, payload = payload,
    })
  end
  save_run(job, task.uid, run)
end

local function result_of(run)
  if run.verdict == 'failed' then
    return { status = 'failed', reason = 'task_failed' }
  elseif run.verdict == 'unreachable' then
    return { status = 'unreachable', reason = 'host_unreachable' }
  elseif input.ending == 'interrupted' then
    return { status = 'failed', reason = 'play_interrupted' }
  elseif job.hasGap then
    return { status = 'lost', reason = 'tasks_missing' }
  end
  -- Without a failure, a host that had no task was not held back: `run_once` or a tag left it nothing to do.
  local was_held_back = job.hasFailedTask and not run.hasTasks
  return was_held_back and { status = 'skipped', reason = 'play_ended' } or { status = 'succeeded' }
end

job.tasks = job.tasks or 0
job.hasGap = job.hasGap or input.offset > job.tasks or nil
job.tasks = math.max(job.tasks, input.offset)
for i, task in ipairs(input.tasks) do
  if input.offset + i > job.tasks then
    job.tasks = input.offset + i
    add_task(task)
  end
end

if input.ending then
  job.ended = true
  redis.call('ZREM', key('plays'), job.id)
  each_run(job, function(uid, run)
    local result = result_of(run)
    result.changed, result.durationMs = run.changed, math.max(0, wall - job.createdAt)
    finish(job, uid, run, result)
  end)
elseif not job.finishedAt then
  note_play_alive(job)
end
commit()
