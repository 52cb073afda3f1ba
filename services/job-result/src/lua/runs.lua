-- The life of a run. Every change of status is made here.
--
--   queued ---> sent ---> running ---> succeeded, failed, timed_out, cancelled
--    |  ^        ^  \        |             ^
--    v  |        |   `-----> lost ---------'  (or unreachable or skipped, if it never started)
--    held -------'
--
-- A queued or held run ends as unreachable or skipped, and is certain never to have left Redis.
--
-- A run on a context has `hops` and `gateways`, the agents that may be its gateway. The agent that it is sent
-- to becomes its `gateway`, for good.
--
-- links              hash: uid -> { lease, connection, journal, boot }, while its agent is attached
-- absences           sorted set: uid -> when its grace begins, from when its link drops until that has run out
-- member:UID:runs    sorted set: job id -> the job's number, for each of its runs that is open or lost
-- gateway:UID:runs   the same, as "JOB:UID", for the runs on contexts that an agent carries or may carry

-- @include @muster/runtime/lua/leases.lua
-- @include ./jobs.lua

local IS_OPEN = { queued = true, held = true, sent = true, running = true }
local IS_FAILURE = { failed = true, timed_out = true, lost = true }

local function load_run(job, uid)
  return read_json(key('job', job.id, 'runs'), uid)
end

local function save_run(job, uid, run)
  write_json(key('job', job.id, 'runs'), uid, run)
end

local function set_status(job, uid, run, status)
  job.counts[run.status] = job.counts[run.status] - 1
  job.counts[status] = job.counts[status] + 1
  run.status = status
  save_run(job, uid, run)
end

-- Visits a member's own runs, and those that it carries or may carry to contexts.
local function each_run_through(agent, visit)
  for _, list in ipairs({ 'member', 'gateway' }) do
    for _, entry in ipairs(redis.call('ZRANGE', key(list, agent, 'runs'), 0, -1)) do
      local id, context = entry:match('(%x+):?(.*)')
      local job, uid = load_job(id), context ~= '' and context or agent
      visit(job, uid, load_run(job, uid))
    end
  end
end

-- For metrics: the runs that this script has given a result, as { function, status, milliseconds or nil }.
local ended = {}

-- Gives a run its result. `result` has the status, and either the agent's account or a `reason`,
-- which events.ts turns into a sentence.
local function finish(job, uid, run, result)
  if IS_FAILURE[result.status] and run.status ~= 'lost' then
    job.failures = job.failures + 1
  end
  if result.changed then
    job.changed = (job.changed or 0) + 1
  end
  if run.canary and result.status ~= 'succeeded' then
    job.canaryFailed = true
  end
  if job.batchWaitMs and (run.status == 'sent' or run.status == 'running') then
    redis.call('ZADD', key('job', job.id, 'resting'), now + job.batchWaitMs, uid)
  end
  result.type, result.agent, result.uid, result.startedAt = 'result', run.id, uid, run.startedAt
  result.truncated = result.truncated or run.cut
  run.result = summary_of(result, emit(job, result))
  if result.status ~= 'lost' then
    unlist_run(job.id, uid, run)
    -- The run is kept for days, and only one that may still be sent or asked about needs these.
    run.journal, run.boot = nil, nil
  end
  set_status(job, uid, run, result.status)
  if input.observe then
    table.insert(ended, { job['function'], result.status, result.durationMs and tostring(result.durationMs) })
  end
  if job.finishedAt then
    record_change('revised', job)
  end
end

local function live_link(uid)
  local link = read_json(key('links'), uid)
  return link and lease_renewed_at(link.lease) > 0 and link or nil
end

-- An agent whose publisher has just gone still has a link, until its lease is reaped.
local function may_return_soon(uid, run)
  for _, agent in ipairs(run.gateways or { uid }) do
    if redis.call('ZSCORE', key('absences'), agent) or redis.call('HEXISTS', key('links'), agent) == 1 then
      return true
    end
  end
  return false
end

local function bind_to_gateway(job, uid, run, gateway)
  for _, other in ipairs(run.gateways) do
    if other ~= gateway then
      redis.call('ZREM', key('gateway', other, 'runs'), job.id .. ':' .. uid)
    end
  end
  run.gateway, run.gateways = gateway, { gateway }
end

local function give_up_waiting(job, uid, run)
  finish(job, uid, run, { status = 'unreachable', reason = run.hops and 'no_gateway' or 'away' })
end

-- Sends a run whose turn has come. The run is recorded as sent, with the journal that it goes to, before any order
-- leaves.
local function release(job, uid, run)
  for _, agent in ipairs(run.gateways or { uid }) do
    local link = live_link(agent)
    if link then
      if run.hops then
        bind_to_gateway(job, uid, run, agent)
      end
      run.journal, run.boot = link.journal, link.boot
      set_status(job, uid, run, 'sent')
      return order(job, 'start', uid, run, link)
    end
  end
  if job.waiting or may_return_soon(uid, run) then
    set_status(job, uid, run, 'held')
  else
    give_up_waiting(job, uid, run)
  end
end

local function stop(job, reason)
  if not job.stopped then
    job.stopped, job.paused = reason, nil
    each_run(job, function(uid, run)
      if run.status == 'queued' or run.status == 'held' then
        finish(job, uid, run, { status = 'skipped', reason = reason })
      end
    end)
    record_change('stopped', job)
  end
end
