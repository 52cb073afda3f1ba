-- Decides whose turn it is in a rollout, and ends every script that changes runs.
--
-- A rollout begins with its `canaries`, if it has any. The rest go through a sliding `window`, or in `stages`. A run
-- takes a place from when it is sent until it has a result, and then for `batchWaitMs` more. A held run takes none.
--
-- The first release knows only a window, which it calls `batch`. Any other rollout has a `batch` of 0, so that a
-- replica of that release, should it ever meet one, releases nothing.

-- @include ./jobs.lua
-- @include ./runs.lua

-- Frees the places whose wait is over, and returns how many are still resting.
local function count_resting(job)
  if not job.batchWaitMs then
    return 0
  end
  local resting = key('job', job.id, 'resting')
  for _, uid in ipairs(redis.call('ZRANGEBYSCORE', resting, 0, now)) do
    redis.call('ZREM', resting, uid)
  end
  local first = redis.call('ZRANGE', resting, 0, 0, 'WITHSCORES')[2]
  if first then
    redis.call('ZADD', key('turns'), first, job.id)
  end
  return redis.call('ZCARD', resting)
end

-- Whether one more run may be sent while so many places are taken. It begins the next stage if that is due.
local function has_room(job, taken)
  local window = job.window or job.batch
  if job.canaries then
    -- Until the canaries are through, no other run has been sent, so every success is a canary's.
    if job.counts.succeeded < job.canaries then
      return taken < (job.stages and job.stages[1] or window)
    elseif taken > 0 then
      return false
    end
    job.canaries = nil
  end
  if not job.stages then
    return taken < window
  end
  if (job.unsent or 0) == 0 and taken == 0 then
    job.stage = math.min((job.stage or 0) + 1, #job.stages)
    job.unsent = job.stages[job.stage]
  end
  return job.unsent > 0
end

local function stop_if_failed(job)
  if job.counts.queued + job.counts.held == 0 then
    return
  elseif job.canaryFailed then
    stop(job, 'canary')
  elseif job.failures > job.maxFailures then
    stop(job, 'failures')
  end
end

local function advance(job)
  local counts, queue = job.counts, key('job', job.id, 'queue')
  local resting = count_resting(job)
  stop_if_failed(job)
  while counts.queued > 0 and not job.paused and has_room(job, counts.sent + counts.running + resting) do
    local uid = redis.call('LPOP', queue)
    local run = load_run(job, uid)
    if run.status == 'queued' then
      if job.canaries and not run.canary then
        return redis.call('LPUSH', queue, uid)
      end
      release(job, uid, run)
      if job.unsent and run.status == 'sent' then
        job.unsent = job.unsent - 1
      end
      stop_if_failed(job)
    end
  end
end

-- Has `commit` look at the rollouts in which a wait has ended.
local function load_rested_jobs()
  for _, id in ipairs(redis.call('ZRANGEBYSCORE', key('turns'), 0, now, 'LIMIT', 0, 100)) do
    redis.call('ZREM', key('turns'), id)
    load_job(id)
  end
end

local function commit()
  for _, job in pairs(loaded) do
    if job.batch then
      advance(job)
    end
    save_job(job)
  end
  send_orders()
end
