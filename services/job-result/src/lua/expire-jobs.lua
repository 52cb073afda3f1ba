-- Erases what is secret in jobs, and deletes jobs, some time after they finished.
--
-- input    sensitiveRetentionMs; retentionMs
-- returns  1 if there may be more to do
-- emits    expired

-- @include ./jobs.lua
-- @include ./indexes.lua
-- @include ./segments.lua

local BATCH = 100
local BATCH_RUNS = 10000

local function due(list, after_ms)
  return redis.call('ZRANGEBYSCORE', key(list), 0, now - after_ms, 'LIMIT', 0, BATCH)
end

local secrets = due('secrets', input.sensitiveRetentionMs)
for _, id in ipairs(secrets) do
  redis.call('ZREM', key('secrets'), id)
  redis.call('HDEL', key('job', id), 'invocation')
  local job = load_job(id)
  if job.sensitive then
    redis.call('UNLINK', key('job', id, 'payloads'))
    job.erased = true
    write_json(key('job', id), 'job', job)
  end
end

local expired, runs = due('finished', input.retentionMs), 0
for _, id in ipairs(expired) do
  local job = load_job(id)
  for _, list in ipairs({ 'finished', 'secrets', 'jobs', 'unmoved' }) do
    redis.call('ZREM', key(list), id)
  end
  each_run(job, function(uid, run)
    index_run(job, uid, run, false)
    if run.status == 'lost' then
      unlist_run(id, uid, run)
    end
  end)
  unindex_job(job)
  discard_segments(job)
  redis.call('UNLINK', key('job', id), key('job', id, 'runs'), key('job', id, 'events'), key('job', id, 'payloads'))
  record_change('expired', job)
  runs = runs + job.total
  if runs >= BATCH_RUNS then
    return 1
  end
end

return (#secrets == BATCH or #expired == BATCH) and 1 or 0
